#pragma once

#include "base/path.hpp"

namespace zludapack {

/// A path as users type or paste it: without the quotes that shells leave on `"C:\my app\"`, and with the
/// placeholders of `hide_user` filled in, so that a command from a report works in every shell.
Path typed_path(std::string_view text);

/// The text with the user's home folder and name replaced in its paths.
std::string hide_user(std::string text);

}  // namespace zludapack
