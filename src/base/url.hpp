#pragma once

#include <optional>

#include "base/path.hpp"

namespace zludapack {

/// Whether the text starts with `http:`, `https:` or `file:`.
bool is_url(std::string_view text);
/// The last part of the path, decoded.
std::string url_file_name(std::string_view url);
std::string url_encode(std::string_view text);
/// The URL without its password, query and fragment, which can all be secrets.
std::string public_url(std::string_view url);
/// The path of a `file:` URL.
std::optional<Path> url_local_path(std::string_view url);
std::string file_url(const Path& path);

}  // namespace zludapack
