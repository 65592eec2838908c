// Compiled once for each vector width; CMakeLists.txt defines the macros.
#include "fit.hpp"
#include "predict.hpp"

const svm::Build svm::BUILD_NAME{BUILD_NAMESPACE::fit, BUILD_NAMESPACE::predict,
                                 BUILD_NAMESPACE::margins};
