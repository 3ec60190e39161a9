#define CATCH_CONFIG_RUNNER
#include "unit/testing.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  zludapack::start_process(argc, argv);
  return Catch::Session().run(argc, argv);
}
