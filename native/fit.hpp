// Trains each class against each other one, for every value of C while the pair's rows are at hand.
#pragma once

#include "smo.hpp"

namespace svm::BUILD_NAMESPACE {

constexpr double tolerance = 0.001;

// The limits of single precision, on the squared norms of points scaled by `scale_of`.
// Two typical points are twice the mean square apart. At 8 their kernel value is 2^-16, of which a
// sum with the diagonal's 1 keeps 8 of its 24 bits, and yet such values decide the machine.
constexpr double most_mean_square = 8;
// At 1e5 a coordinate reaches 316, where floats lie 3e-5 apart. That moves the kernel value of two
// neighbours by up to about a tenth of the tolerance.
constexpr double most_square = 1e5;
// Norms less a dot product cancel, and leave 1e-7 of their size: here, a tenth of the tolerance.
constexpr double most_dot_product = 1000;

// Beyond this C, the rounding of single precision moves rows across the boundary.
inline bool magnifies_rounding(const Training& task, double cost) {
  return cost * *std::max_element(task.weights.begin(), task.weights.end()) > 1000;
}

// A value for each class of a pair.
struct Sides {
  double positive, negative;
};

template <class Real>
Smo<Real> start(PairRows<Real>& kernel, std::span<const Index> rows, Index positives, Sides costs,
                Watch& watch) {
  std::vector<Variable> variables(kernel.size());
  Array<Real> gradient(kernel.size(), 0);
  for (Index t = 0; t < kernel.size(); ++t) {
    if (rows[kernel.point(t)] == padding) continue;
    variables[t] =
        t < positives ? Variable{t, 0, 0, costs.positive} : Variable{t, 0, -costs.negative, 0};
    gradient[t] = t < positives ? 1 : -1;
  }
  return {kernel, std::move(variables), std::move(gradient), watch};
}

// Adds the selected pair of classes to the machine of each C.
template <class Real>
void fit_pair(const Training& task, PairRows<Real>& kernel, std::span<const Index> rows,
              Index positives, Sides weights, std::span<Machine> machines, Watch& watch) {
  std::optional<Smo<Real>> smo;
  bool converged = false;
  const double lightest = std::min(weights.positive, weights.negative);
  for (Index n = 0; n < std::ssize(machines); ++n) {
    // A run that never met its bound would only be repeated.
    if (!smo || !(smo->reach() < lightest * std::min(task.costs[n - 1], task.costs[n]))) {
      const Sides costs{task.costs[n] * weights.positive, task.costs[n] * weights.negative};
      smo.emplace(start(kernel, rows, positives, costs, watch));
      Index iterations_left = task.most_iterations;
      converged = smo->optimise(tolerance, iterations_left, task.memory / 8);
    }
    Machine& machine = machines[n];
    const double intercept = smo->intercept();
    const bool overflowed = !std::isfinite(intercept);
    for (const Variable& each : smo->variables()) {
      if (overflowed || each.coefficient == 0) continue;
      machine.rows.push_back(rows[kernel.point(each.row)]);
      machine.coefficients.push_back(each.coefficient);
    }
    machine.starts.push_back(std::ssize(machine.rows));
    // A pair that overflowed always votes for its first class.
    machine.intercepts.push_back(overflowed ? 1 : intercept);
    machine.converged &= converged && !overflowed;
  }
}

template <class Real>
std::vector<Machine> fit_in(const Training& task, bool subtracts, Watch& watch) {
  std::vector<Index> rows;
  std::vector<Segment> classes;
  for (const auto& members : task.classes) {
    classes.push_back({std::ssize(rows), round_up(std::ssize(members), lanes<float>)});
    rows.insert(rows.end(), members.begin(), members.end());
    rows.resize(classes.back().first + classes.back().size, padding);
  }
  const Points<Real, 1> down(task.points, rows, task.kernel, watch);
  const Points<Real, lanes<Real>> across(task.points, rows, task.kernel, watch);
  // The last eighth of the memory is for shrunken problems.
  PairRows<Real> kernel({task.kernel.shape, subtracts, down, across}, classes, task.memory / 8 * 7,
                        watch);

  std::vector<Machine> machines(task.costs.size());
  for (Index first = 0; first < std::ssize(classes); ++first)
    for (Index second = first + 1; second < std::ssize(classes); ++second) {
      kernel.select(first, second);
      const Sides weights{task.weights[first], task.weights[second]};
      fit_pair(task, kernel, rows, classes[first].size, weights, machines, watch);
    }
  return machines;
}

// Picks the cheapest arithmetic that keeps the kernel accurate for these points.
inline std::vector<Machine> fit_alike(const Training& task, Watch& watch) {
  if (task.kernel.shape != Shape::rbf) return fit_in<double>(task, false, watch);
  if (magnifies_rounding(task, task.costs[0])) return fit_in<double>(task, true, watch);

  const double scale = scale_of(task.kernel);
  double mean_square = 0, largest_square = 0;
  for (Index row = 0; row < task.points.rows; ++row) {
    if (row % 64 == 0) watch.tick();
    double square = 0;
    for (Index column = 0; column < task.points.columns; ++column) {
      const double value = (task.points.at(row, column) - task.kernel.centre[column]) * scale;
      square += value * value;
    }
    mean_square += square / task.points.rows;
    largest_square = std::max(largest_square, square);
  }
  if (mean_square > most_mean_square || largest_square > most_square)
    return fit_in<double>(task, true, watch);
  const bool subtracts = task.points.columns < wide_columns || largest_square > most_dot_product;
  return fit_in<float>(task, subtracts, watch);
}

// Neighbouring values of C share their kernel rows, unless they need different precisions.
inline std::vector<Machine> fit(const Training& task, Watch& watch) {
  if (task.classes.size() < 2) return std::vector<Machine>(task.costs.size());
  std::vector<Machine> machines;
  Training part = task;
  for (auto first = task.costs.begin(), last = first; first != task.costs.end(); first = last) {
    last = std::find_if(first, task.costs.end(), [&](double cost) {
      return magnifies_rounding(task, cost) != magnifies_rounding(task, *first);
    });
    part.costs.assign(first, last);
    for (Machine& each : fit_alike(part, watch)) machines.push_back(std::move(each));
  }
  return machines;
}

}  // namespace svm::BUILD_NAMESPACE
