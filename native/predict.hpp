// Streams blocks of test rows past the support vectors, and counts the pairs' votes. Each test
// row has a vector lane to itself, so no other row or machine can change its answer.
#pragma once

#include "kernel.hpp"

namespace svm::BUILD_NAMESPACE {

constexpr Index undecided = -1;
// What a kernel value may be off by in single precision, for each unit of its row's squared norm.
// Its exponent is two norms less a dot product: three terms, each rounded by up to 6e-8 of itself.
constexpr float single_error = 2e-7f;

template <class Real>
class Ballot {
 public:
  static constexpr Index block_rows = tile_vectors * lanes<Real>;

  explicit Ballot(Index classes)
      : classes_(classes), votes_(classes * block_rows), margins_(block_rows) {}

  // `kernel` holds a line for each support vector, and `line_of` finds a row's line. A margin
  // within `errors` times the pair's weight is too close to call, and so is nobody's vote.
  void count(const Machine& machine, const Real* kernel, const std::vector<Index>& line_of,
             const Real* errors) {
    std::fill(votes_.begin(), votes_.end(), 0);
    losses_ = votes_;
    for (Index first = 0, pair = 0; first < classes_; ++first)
      for (Index second = first + 1; second < classes_; ++second, ++pair) {
        Vector<Real> margins[tile_vectors] = {};
        Real weight = 0;
        const Index end = machine.starts[pair + 1];
        // Short runs keep the rounding error of a long sum small.
        for (Index run = machine.starts[pair]; run < end; run += 32) {
          Vector<Real> sums[tile_vectors] = {};
          for (Index term = run; term < std::min(run + 32, end); ++term) {
            const Real coefficient = Real(machine.coefficients[term]);
            const Real* line = kernel + line_of[machine.rows[term]] * block_rows;
            for (Index v = 0; v < tile_vectors; ++v)
              sums[v] += coefficient * load(line + v * lanes<Real>);
            weight += std::abs(coefficient);
          }
          for (Index v = 0; v < tile_vectors; ++v) margins[v] += sums[v];
        }
        for (Index v = 0, at = 0; v < tile_vectors; ++v, at += lanes<Real>) {
          const auto margin = margins[v] + Real(machine.intercepts[pair]);
          const auto doubt = errors ? weight * load(errors + at) + Real(1e-30) : Vector<Real>{};
          store(&margins_[at], margin);
          record(first, second, at, margin > doubt);
          record(second, first, at, errors ? margin < -doubt : ~(margin > doubt));
        }
      }
  }

  // The first class with the most votes, unless the uncalled votes could change that.
  Index winner(Index row) const {
    const auto least = [&](Index each) { return votes_[each * block_rows + row]; };
    Index best = 0;
    for (Index each = 1; each < classes_; ++each) best = least(each) > least(best) ? each : best;
    for (Index each = 0; each < classes_; ++each) {
      const Real most = Real(classes_ - 1) - losses_[each * block_rows + row];
      if (each != best && most + (each < best) > least(best)) return undecided;
    }
    return best;
  }

  // Of the last pair of classes.
  Real margin(Index row) const { return margins_[row]; }

 private:
  void record(Index winner, Index loser, Index at, auto won) {
    const Vector<Real> vote = won ? splat(Real(1)) : Vector<Real>{};
    for (Real* tally : {&votes_[winner * block_rows + at], &losses_[loser * block_rows + at]})
      store(tally, load(tally) + vote);
  }

  Index classes_;
  Array<Real> votes_, losses_, margins_;
};

// Fills in the winners that are still undecided. Double precision decides them all.
// `margins`, if given, gets how far each of those rows leans to the last pair's second class.
template <class Real>
void decide(const Prediction& task, std::vector<Index>& winners, Watch& watch,
            double* margins = nullptr) {
  constexpr Index block_rows = Ballot<Real>::block_rows;
  constexpr bool single = sizeof(Real) == 4;
  std::vector<Index> open;
  for (Index row = 0; row < task.test.rows; ++row) {
    bool is_open = false;
    for (Index at = row; at < std::ssize(winners); at += task.test.rows)
      is_open |= winners[at] == undecided;
    if (is_open) open.push_back(row);
  }
  if (open.empty()) return;
  open.resize(round_up(std::ssize(open), block_rows), padding);

  std::vector<Index> supports, line_of(task.points.rows, -1);
  for (const Machine& machine : task.machines)
    for (Index row : machine.rows)
      if (line_of[row] < 0) line_of[row] = std::ssize(supports), supports.push_back(row);
  const Points<Real, 1> down(task.points, supports, task.kernel, watch);

  const bool subtracts = task.kernel.shape == Shape::rbf && !single;
  Array<Real> kernel(supports.size() * block_rows), errors(block_rows);
  std::vector<Line<Real>> lines;
  for (Index n = 0; n < std::ssize(supports); ++n) lines.push_back({n, &kernel[n * block_rows]});
  Ballot<Real> ballot(task.classes);
  for (Index start = 0; start < std::ssize(open); start += block_rows) {
    const std::span<const Index> rows(&open[start], block_rows);
    const Points<Real, lanes<Real>> across(task.test, rows, task.kernel, watch);
    const KernelBlock<Real> block{task.kernel.shape, subtracts, down, across};
    block.template fill<Real>(lines, 0, block_rows);
    // A kernel value's rounding error grows with the row's distance from the centre.
    for (Index n = 0; n < block_rows; ++n) errors[n] = single_error * (1 + across.squared_norms[n]);

    for (Index m = 0; m < std::ssize(task.machines); ++m) {
      ballot.count(task.machines[m], kernel.data(), line_of, single ? errors.data() : nullptr);
      for (Index n = 0; n < block_rows && rows[n] != padding; ++n) {
        Index& winner = winners[m * task.test.rows + rows[n]];
        if (winner == undecided) winner = ballot.winner(n);
        if (margins) margins[m * task.test.rows + rows[n]] = -ballot.margin(n);
      }
    }
  }
}

inline std::vector<Index> predict(const Prediction& task, Watch& watch) {
  std::vector<Index> winners(task.machines.size() * task.test.rows, undecided);
  if (task.kernel.shape == Shape::rbf) decide<float>(task, winners, watch);
  decide<double>(task, winners, watch);
  return winners;
}

// In double precision only: a ranking may rest on the smallest differences.
inline std::vector<double> margins(const Prediction& task, Watch& watch) {
  std::vector<Index> winners(task.machines.size() * task.test.rows, undecided);
  std::vector<double> found(winners.size());
  decide<double>(task, winners, watch, found.data());
  return found;
}

}  // namespace svm::BUILD_NAMESPACE
