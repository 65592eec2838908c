// The Python module. It checks every size and index, so that the solver can trust them.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "solver.hpp"

namespace nb = nanobind;
using namespace svm;

namespace {

using Table = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
template <class T>
using List = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using KernelArguments = std::tuple<std::string, double, List<double>>;
using Terms = std::tuple<List<Index>, List<Index>, List<double>, List<double>>;

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

// The builds that this processor can run, widest first.
std::vector<std::pair<std::string, Build>> builds() {
  std::vector<std::pair<std::string, Build>> found;
#ifdef WIDE_BUILDS
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
    found.emplace_back("AVX-512", avx512_build);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    found.emplace_back("AVX2", avx2_build);
#endif
  found.emplace_back("baseline", baseline_build);
  return found;
}

std::vector<std::string> widths() {
  std::vector<std::string> names;
  for (const auto& [name, build] : builds()) names.push_back(name);
  return names;
}

Build build_of(const std::string& width) {
  for (const auto& [name, build] : builds())
    if (name == width) return build;
  throw std::invalid_argument("this processor cannot run that vector width");
}

Matrix matrix_of(const Table& table) {
  return {table.data(), Index(table.shape(0)), Index(table.shape(1))};
}

Shape shape_of(const std::string& name) {
  require(name == "rbf" || name == "linear" || name == "poly", "unknown kernel");
  return name == "rbf" ? Shape::rbf : name == "poly" ? Shape::poly : Shape::linear;
}

template <class T>
std::vector<T> from_numpy(const List<T>& list) {
  return {list.data(), list.data() + list.size()};
}

template <class T>
nb::object to_numpy(const std::vector<T>& values) {
  return nb::ndarray<nb::numpy, const T>(values.data(), {values.size()}).cast(nb::rv_policy::copy);
}

Machine machine_of(const Terms& terms, Index pairs, Index points) {
  const auto& [starts, rows, coefficients, intercepts] = terms;
  Machine machine{from_numpy(starts), from_numpy(rows), from_numpy(coefficients),
                  from_numpy(intercepts)};
  require(std::ssize(machine.intercepts) == pairs && std::ssize(machine.starts) == pairs + 1 &&
              machine.starts.front() == 0 &&
              std::is_sorted(machine.starts.begin(), machine.starts.end()) &&
              machine.starts.back() == std::ssize(machine.rows) &&
              rows.size() == coefficients.size(),
          "the terms must match the pairs of classes");
  for (Index row : machine.rows) require(0 <= row && row < points, "a term names no point");
  return machine;
}

// Calling back into Python also runs its signal handlers, which is how Ctrl-C gets in.
auto without_gil(auto work, const auto& task, const nb::callable& check) {
  Watch watch([&] {
    nb::gil_scoped_acquire held;
    check();
  });
  nb::gil_scoped_release released;
  return work(task, watch);
}

// Returns the centre, the classes and the machines. For a tiny fit, numpy would take half as long
// over the first two as the solver does over the last.
nb::tuple fit(const std::string& width, const std::string& kernel, double gamma,
              const Table& points, const List<Index>& labels, const std::vector<double>& costs,
              bool balanced, Index memory, Index most_iterations, const nb::callable& check) {
  require(labels.size() == points.shape(0), "each point needs one label");
  for (double cost : costs) require(cost > 0, "C must be positive");
  std::vector<double> centre(points.shape(1));
  Training task{
      matrix_of(points), {shape_of(kernel), gamma, centre}, {}, costs, memory, most_iterations, {}};
  // A shift changes only the intercept of an RBF or linear machine, and saves its precision.
  const double share = task.kernel.shape == Shape::poly ? 0 : 1.0 / task.points.rows;
  std::map<Index, std::vector<Index>> members;
  for (Index row = 0; row < task.points.rows; ++row) {
    members[labels.data()[row]].push_back(row);
    for (Index column = 0; column < task.points.columns; ++column)
      centre[column] += task.points.at(row, column) * share;
  }
  std::vector<Index> classes;
  for (const auto& [label, rows] : members) {
    classes.push_back(label);
    task.classes.push_back(rows);
    task.weights.push_back(balanced ? double(task.points.rows) / (members.size() * rows.size())
                                    : 1);
  }

  nb::list machines;
  for (const Machine& each : without_gil(build_of(width).fit, task, check))
    machines.append(
        nb::make_tuple(nb::make_tuple(to_numpy(each.starts), to_numpy(each.rows),
                                      to_numpy(each.coefficients), to_numpy(each.intercepts)),
                       each.converged));
  return nb::make_tuple(to_numpy(centre), to_numpy(classes), machines);
}

nb::object predict(const std::string& width, const KernelArguments& kernel, const Table& points,
                   int classes, const std::vector<Terms>& machines, const Table& test,
                   bool wants_margins, const nb::callable& check) {
  const auto& [name, gamma, centre] = kernel;
  const Kernel centred{shape_of(name), gamma, {centre.data(), centre.size()}};
  Prediction task{matrix_of(points), matrix_of(test), centred, classes, {}};
  require(centre.size() == points.shape(1), "the centre must match the columns");
  require(classes > 0, "there must be a class");
  require(classes == 2 || !wants_margins, "margins need two classes");
  require(test.shape(1) == points.shape(1), "the rows must have the columns of the training rows");
  for (const Terms& terms : machines)
    task.machines.push_back(machine_of(terms, task.classes * (classes - 1) / 2, task.points.rows));
  if (wants_margins) return to_numpy(without_gil(build_of(width).margins, task, check));
  return to_numpy(without_gil(build_of(width).predict, task, check));
}

}  // namespace

NB_MODULE(_native, module) {
  module.def("widths", widths);
  module.def("fit", fit);
  module.def("predict", predict);
}
