// What each build of the solver offers. Nothing here depends on the vector width or on Python.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace svm {

using Index = std::int64_t;

struct Matrix {
  const double* values;
  Index rows, columns;

  double at(Index row, Index column) const { return values[row * columns + column]; }
};

enum class Shape { rbf, linear, poly };

// Every kernel is taken between points less the centre.
struct Kernel {
  Shape shape;
  double gamma;
  std::span<const double> centre;
};

// The pairs of classes run (0, 1), (0, 2) ... (1, 2) ... Pair p owns the terms from starts[p] up
// to starts[p + 1], and a term is a coefficient on one row of the points.
struct Machine {
  std::vector<Index> starts{0}, rows;
  std::vector<double> coefficients, intercepts;
  bool converged = true;
};

// Gives the caller a regular chance to end the work by throwing.
class Watch {
 public:
  explicit Watch(std::function<void()> check) : check_(std::move(check)) {}

  void tick() {
    if (Clock::now() - checked_ < std::chrono::milliseconds(100)) return;
    check_();
    checked_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::function<void()> check_;
  Clock::time_point checked_ = Clock::now();
};

struct Training {
  Matrix points;
  Kernel kernel;
  std::vector<std::vector<Index>> classes;  // The rows of each.
  std::vector<double> costs;
  Index memory, most_iterations;
  std::vector<double> weights;  // Each class's factor on C.
};

struct Prediction {
  Matrix points, test;
  Kernel kernel;
  Index classes;
  std::vector<Machine> machines;
};

struct Build {
  std::vector<Machine> (*fit)(const Training&, Watch&);
  // The winning class of each test row, one machine after another.
  std::vector<Index> (*predict)(const Prediction&, Watch&);
  // For two classes: how far each test row leans to the second, in the same order.
  std::vector<double> (*margins)(const Prediction&, Watch&);
};

extern const Build baseline_build, avx2_build, avx512_build;

}  // namespace svm
