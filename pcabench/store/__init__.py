"""What a study leaves behind: the folder of --out, and the files in it that open again."""
