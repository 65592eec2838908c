"""What is settled, refused or doubted before any fit."""
