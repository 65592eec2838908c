// Sequential minimal optimisation for one pair of classes, with second-order selection (Fan, Chen
// and Lin 2005, "Working set selection using second order information for training support vector
// machines"), shrinking (Joachims 1999, "Making large-scale SVM learning practical") and conjugate
// steps (Torres-Barran, Alaiz and Dorronsoro 2021, "Faster SVM training via conjugate SMO").
//
// A coefficient carries its label's sign, so it lies in [0, C] or [-C, 0]. Its gradient is the
// label less the kernel row times the coefficients. A step raises one and lowers another.
#pragma once

#include <optional>

#include "rows.hpp"

namespace svm::BUILD_NAMESPACE {

struct Variable {
  Index row = padding;
  double coefficient = 0, lower = 0, upper = 0;
};

// One variable's part in a step.
struct Move {
  Index variable;
  double rate, bound = 0, room = 0;
};

template <class Real>
class Smo {
 public:
  // With `bytes`, this is a shrunken problem, and keeps its own short copies of the kernel rows.
  Smo(PairRows<Real>& kernel, std::vector<Variable> variables, Array<Real> gradient, Watch& watch,
      std::optional<Index> bytes = {})
      : kernel_(kernel),
        watch_(watch),
        size_(round_up(std::ssize(variables), lanes<Real>)),
        variables_(std::move(variables)),
        gradient_(std::move(gradient)),
        drift_(size_, 0),
        diagonal_(size_, 0),
        rise_bar_(size_),
        fall_bar_(size_) {
    variables_.resize(size_);
    gradient_.resize(size_, 0);
    is_long_ = bytes.has_value();
    if (bytes) {
      short_rows_.emplace(size_, *bytes);
      for (const Variable& each : variables_)
        places_.push_back(std::max<std::int32_t>(each.row, 0));
    }
    for (Index t = 0; t < size_; ++t) {
      if (variables_[t].row != padding) diagonal_[t] = kernel.diagonal(variables_[t].row);
      set(t, variables_[t].coefficient);
    }
  }

  // Whether the gap closed to `tolerance` before the iterations ran out or the numbers overflowed.
  bool optimise(Real tolerance, Index& iterations_left, Index spare_bytes) {
    survey();
    for (Index steps = 1; highest_ - lowest_ >= tolerance; ++steps) {
      if (--iterations_left < 0 || !step()) return false;
      if (steps % steps_between_shrinks) continue;
      watch_.tick();
      recentre();
      is_long_ |= steps >= std::min<Index>(size_, 1000);
      if (!is_long_) continue;
      // What was set aside may come back into play, so look again once the gap is much smaller.
      const Real interim = std::max(tolerance, (highest_ - lowest_) / 8);
      optimise_shrunken(interim, iterations_left, spare_bytes);
    }
    return true;
  }

  const std::vector<Variable>& variables() const { return variables_; }

  // The largest size that any coefficient has had. No C above it would have changed a step.
  double reach() const { return reach_; }

  // Not finite if anything overflowed.
  double intercept() const {
    double sum = 0, free = 0;
    for (Index t = 0; t < size_; ++t) {
      if (variables_[t].row == padding) continue;
      if (!std::isfinite(gradient_[t] + diagonal_[t])) return infinity;
      if (rise_bar_[t] == 0 && fall_bar_[t] == 0) sum += gradient_[t], ++free;
    }
    return offset_ + (free ? sum / free : middle());
  }

 private:
  using Reals = Vector<Real>;
  static constexpr Index steps_between_shrinks = 100;
  // A direction of more variables costs more time than it saves steps.
  static constexpr std::size_t most_moves = 6;
  static constexpr Real least_curvature = 1e-12;

  Real middle() const { return (highest_ + lowest_) / 2; }

  // Added to a gradient, a bar of infinity rules a variable out without a branch.
  void set(Index t, double coefficient) {
    variables_[t].coefficient = coefficient;
    reach_ = std::max(reach_, std::abs(coefficient));
    rise_bar_[t] = coefficient < variables_[t].upper ? 0 : -infinity;
    fall_bar_[t] = coefficient > variables_[t].lower ? 0 : infinity;
  }

  bool step() {
    const Index i = riser_;
    const float* row_i = row(i);
    const auto [gain, j] = best_partner(i, row_i);
    if (!(gain >= 0)) return false;
    const float* row_j = row(j);

    const Real carry = aim(i, j, double(diagonal_[i]) + diagonal_[j] - 2.0 * row_i[j]);
    const Real length =
        advance((gradient_[i] - gradient_[j]) / (curvature_ > 0 ? curvature_ : least_curvature));
    const auto plain = [=](Index t) { return load_as<Real>(row_i + t) - load_as<Real>(row_j + t); };
    if (!is_long_) {
      moves_.clear();  // So the next step carries nothing on, and needs no drift.
      survey([=](Index t) { return length * plain(t); });
      return true;
    }
    survey([=, drifts = drift_.data()](Index t) {
      const Reals drift = carry * load(drifts + t) + plain(t);
      store(drifts + t, drift);
      return length * drift;
    });
    return true;
  }

  // Points the direction up i and down j. With a large C, such plain steps zigzag, so it also
  // carries on as much of the last direction as leaves that one's gain intact. Returns that share.
  double aim(Index i, Index j, double plain_curvature) {
    const double cross = double(drift_[i]) - drift_[j];
    const bool carries = !moves_.empty() && moves_.size() <= most_moves;
    double carry = carries ? -cross / curvature_ : 0;
    // A curvature that nearly cancels is mostly rounding error.
    if (!(plain_curvature + carry * cross > 1e-4 * plain_curvature)) carry = 0;
    if (carry == 0) moves_.clear();
    curvature_ = plain_curvature + carry * cross;
    for (Move& move : moves_) move.rate *= carry;
    for (const Move added : {Move{i, 1}, Move{j, -1}}) {
      const auto known = std::find_if(moves_.begin(), moves_.end(),
                                      [&](Move move) { return move.variable == added.variable; });
      if (known == moves_.end())
        moves_.push_back(added);
      else
        known->rate += added.rate;
    }
    return carry;
  }

  // Goes `length` along the direction, or up to the first bound. Returns how far it went.
  double advance(double length) {
    for (Move& move : moves_) {
      const Variable& each = variables_[move.variable];
      move.bound = move.rate > 0 ? each.upper : each.lower;
      move.room = std::abs((move.bound - each.coefficient) / move.rate);
      length = std::min(length, move.room);
    }
    bool is_blocked = false;
    for (const auto& [t, rate, bound, room] : moves_) {
      set(t, room == length ? bound : variables_[t].coefficient + length * rate);
      is_blocked |= room == length;
    }
    if (is_blocked) moves_.clear();
    return length;
  }

  // The variable whose fall, with the rise of i, improves the objective most.
  std::pair<Real, Index> best_partner(Index i, const float* row_i) const {
    Greatest<Real> best;
    for (Index t = 0; t < size_; t += lanes<Real>) {
      const Reals slope = highest_ - (load(&gradient_[t]) + load(&fall_bar_[t])),
                  cross = load_as<Real>(row_i + t);
      const Reals curvature = (diagonal_[i] - cross) + (load(&diagonal_[t]) - cross);
      const Reals gain = slope * slope / (curvature > 0 ? curvature : splat(least_curvature));
      best.offer(slope > 0 ? gain : splat<Real>(-infinity), t);
    }
    return best.result();
  }

  // Takes a change off the gradient and finds the new gap, in one pass.
  void survey(auto change) {
    Real* gradients = gradient_.data();
    const Real *rise_bar = rise_bar_.data(), *fall_bar = fall_bar_.data();
    Greatest<Real> riser;
    Reals lowest = splat<Real>(infinity);
    for (Index t = 0, size = size_; t < size; t += lanes<Real>) {
      const Reals gradient = load(gradients + t) - change(t),
                  falling = gradient + load(fall_bar + t);
      store(gradients + t, gradient);
      riser.offer(gradient + load(rise_bar + t), t);
      lowest = falling < lowest ? falling : lowest;
    }
    std::tie(highest_, riser_) = riser.result();
    lowest_ = -greatest_lane(-lowest);
  }

  void survey() {
    survey([](Index) { return Real{}; });
  }

  // Only differences between gradients matter, and near 0 single precision holds them finely.
  void recentre() {
    const Real shift = middle();
    if (!(std::abs(shift) > highest_ - lowest_) || !std::isfinite(shift)) return;
    offset_ += shift;
    survey([shift](Index) { return shift; });
  }

  // Sets aside the variables that no step could now move, if that leaves half at most.
  void optimise_shrunken(Real tolerance, Index& iterations_left, Index spare_bytes) {
    std::vector<Index> kept(size_);
    Index count = 0;
    for (Index t = 0; t < size_; ++t) {
      kept[count] = t;
      count += gradient_[t] + rise_bar_[t] >= lowest_ || gradient_[t] + fall_bar_[t] <= highest_;
    }
    if (count == 0 || round_up(count, lanes<Real>) > size_ / 2) return;

    std::vector<Variable> variables(count);
    Array<Real> gradient(count);
    for (Index n = 0; n < count; ++n)
      variables[n] = variables_[kept[n]], gradient[n] = gradient_[kept[n]];
    Smo shrunken(kernel_, std::move(variables), std::move(gradient), watch_, spare_bytes / 2);
    shrunken.optimise(tolerance, iterations_left, spare_bytes / 2);

    // With a large C these terms are huge and nearly cancel, so they add up in double precision.
    Array<double> sums(gradient_.begin(), gradient_.end());
    for (Index n = 0; n < count; ++n) {
      const double coefficient = shrunken.variables_[n].coefficient;
      const double change = coefficient - variables_[kept[n]].coefficient;
      if (change == 0) continue;
      set(kept[n], coefficient);
      const float* values = row(kept[n]);
      for (Index t = 0; t < size_; ++t) sums[t] -= change * values[t];
    }
    std::copy(sums.begin(), sums.end(), gradient_.begin());
    reach_ = std::max(reach_, shrunken.reach_);
    moves_.clear();
    survey();
  }

  const float* row(Index t) {
    if (short_rows_ && short_rows_->has(t)) return short_rows_->get(t);
    if (kernel_.prefers_batches() && !kernel_.has(variables_[t].row)) compute_with_likely_rows(t);
    const float* whole = kernel_.get(variables_[t].row);
    if (!short_rows_) return whole;
    float* values = short_rows_->add(t);
    std::transform(places_.begin(), places_.end(), values,
                   [whole](std::int32_t place) { return whole[place]; });
    return values;
  }

  // The rows of the same class that lie furthest inside the margin will probably be wanted soon.
  void compute_with_likely_rows(Index wanted) {
    const Variable& like = variables_[wanted];
    const Real sign = like.upper > 0 ? 1 : -1, edge = sign * middle();
    std::pair<Real, Index> likely[batch_rows] = {{infinity, like.row}};
    Index count = 1;
    for (Index t = 0; t < size_; ++t) {
      const Real depth = sign * gradient_[t];
      if (!(depth > (count < batch_rows ? edge : likely[count - 1].first))) continue;
      const Variable& each = variables_[t];
      if (t == wanted || each.upper != like.upper || each.row == padding || kernel_.has(each.row))
        continue;
      Index place = count < batch_rows ? count++ : count - 1;
      for (; likely[place - 1].first < depth; --place) likely[place] = likely[place - 1];
      likely[place] = {depth, each.row};
    }
    Index rows[batch_rows];
    for (Index n = 0; n < count; ++n) rows[n] = likely[n].second;
    kernel_.compute({rows, rows + count});
  }

  PairRows<Real>& kernel_;
  Watch& watch_;
  const Index size_;
  std::vector<Variable> variables_;
  Array<Real> gradient_;
  double offset_ = 0;  // Taken off every gradient.
  // The direction of the last step, with its curvature, and how the gradient falls along it.
  std::vector<Move> moves_;
  double curvature_ = 0;
  Array<Real> drift_;
  double reach_ = 0;
  // A short run would not repay shrinking, and with plain steps it ends just where LIBSVM does.
  bool is_long_;
  Array<Real> diagonal_, rise_bar_, fall_bar_;
  std::optional<RowStore> short_rows_;
  std::vector<std::int32_t> places_;  // Where a short row's values lie in a whole one.
  // The highest gradient that may rise, and the lowest that may fall. At the optimum they meet.
  Real highest_ = 0, lowest_ = 0;
  Index riser_ = 0;
};

}  // namespace svm::BUILD_NAMESPACE
