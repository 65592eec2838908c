// Kernel rows for training: computed when first asked for, and kept within a budget.
#pragma once

#include "kernel.hpp"

namespace svm::BUILD_NAMESPACE {

constexpr Index batch_rows = 2 * tile_rows;

// Rows of a square matrix. When it is full, the least recently used row makes way.
class RowStore {
 public:
  RowStore(Index side, Index bytes)
      // A batch must not push out the one other row that an iteration holds.
      : values_(side * std::min(side, std::max(batch_rows + 2, bytes / (side * 4)))) {
    reset(side);
  }

  // Forgets every row but keeps the memory, for a side no longer than the first.
  void reset(Index side) {
    side_ = side;
    slots_.clear();
    slot_of_.assign(side, -1);
  }

  bool has(Index row) const { return slot_of_[row] >= 0; }

  float* get(Index row) {
    slots_[slot_of_[row]].used = ++clock_;
    return &values_[slot_of_[row] * side_];
  }

  float* add(Index row) {
    Index slot = std::ssize(slots_);
    if ((slot + 1) * side_ <= std::ssize(values_)) {
      slots_.emplace_back();
    } else {
      const auto older = [](const Slot& a, const Slot& b) { return a.used < b.used; };
      slot = std::min_element(slots_.begin(), slots_.end(), older) - slots_.begin();
      slot_of_[slots_[slot].row] = -1;
    }
    slots_[slot].row = row;
    slot_of_[row] = slot;
    return get(row);
  }

 private:
  struct Slot {
    Index row, used;
  };
  Array<float> values_;
  std::vector<Slot> slots_;
  std::vector<Index> slot_of_;
  Index side_ = 0, clock_ = 0;
};

// A class's place among the points, which are sorted by class and padded to whole vectors.
struct Segment {
  Index first, size;
};

// The kernel matrix of one pair of classes at a time. The half of a row that lies within its own
// class is the same in every pair, so it is kept for the next.
template <class Real>
class PairRows {
 public:
  PairRows(KernelBlock<Real> kernel, std::vector<Segment> classes, Index bytes, Watch& watch)
      : kernel_(kernel),
        classes_(std::move(classes)),
        watch_(watch),
        whole_(longest_pair(), shares() ? bytes / 2 : bytes) {
    const double share = bytes / 2.0 / kernel.down.squared_norms.size();
    if (shares())
      for (const Segment& each : classes_)
        halves_.emplace_back(each.size, Index(share * each.size));
  }

  void select(Index positive, Index negative) {
    pair_ = {positive, negative};
    whole_.reset(size());
  }

  Index size() const { return side(0).size + side(1).size; }
  Index point(Index row) const { return side(side_of(row)).first + row - start(side_of(row)); }
  bool has(Index row) const { return whole_.has(row); }
  // Wide points are read from memory once for a whole batch of rows.
  bool prefers_batches() const { return kernel_.down.columns >= wide_columns; }

  Real diagonal(Index row) const {
    const Real dot = kernel_.down.squared_norms[point(row)];
    if (kernel_.shape == Shape::rbf) return 1;
    return kernel_.shape == Shape::poly ? dot * dot * dot : dot;
  }

  const float* get(Index row) {
    if (!has(row)) compute({&row, 1});
    return whole_.get(row);
  }

  // The rows must be absent, and of one class.
  void compute(std::span<const Index> rows) {
    watch_.tick();
    const int own = side_of(rows[0]);
    RowStore* halves = shares() ? &halves_[pair_[own]] : nullptr;
    Index unseen[batch_rows], count = 0;
    for (Index row : rows) {
      float* half = whole_.add(row) + start(own);
      if (halves && halves->has(row - start(own)))
        std::copy_n(halves->get(row - start(own)), side(own).size, half);
      else
        unseen[count++] = row;
    }
    fill(rows, 1 - own);
    fill({unseen, unseen + count}, own);
    for (Index row : std::span(unseen, count)) {
      float* values = whole_.get(row);
      values[row] = float(diagonal(row));
      if (halves) std::copy_n(values + start(own), side(own).size, halves->add(row - start(own)));
    }
  }

 private:
  // With very few columns, a value is quicker to compute again than to fetch.
  bool shares() const { return classes_.size() > 2 && kernel_.down.columns > 4; }
  const Segment& side(int which) const { return classes_[pair_[which]]; }
  int side_of(Index row) const { return row >= side(0).size; }
  Index start(int which) const { return which * side(0).size; }

  Index longest_pair() const {
    auto sorted = classes_;
    std::sort(sorted.begin(), sorted.end(), [](Segment a, Segment b) { return a.size > b.size; });
    return sorted[0].size + sorted[1].size;
  }

  void fill(std::span<const Index> rows, int which) {
    const auto [first, size] = side(which);
    Line<float> lines[batch_rows];
    std::transform(rows.begin(), rows.end(), lines, [&](Index row) {
      return Line<float>{point(row), whole_.get(row) + start(which)};
    });
    kernel_.template fill<float>({lines, rows.size()}, first, size);
  }

  KernelBlock<Real> kernel_;
  std::vector<Segment> classes_;
  Watch& watch_;
  RowStore whole_;
  std::vector<RowStore> halves_;
  std::array<Index, 2> pair_{};
};

}  // namespace svm::BUILD_NAMESPACE
