#pragma once

#include "cli/command.hpp"

namespace zludapack {

/// Whatever `work` throws becomes the reply's error.
Reply reply_of(const std::function<Reply()>& work);
/// Parses a command line and runs it. It fills in `output`, and prints no result.
Reply dispatch(const Strings& arguments, OutputOptions& output, Reporter& reporter);

}  // namespace zludapack
