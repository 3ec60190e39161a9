#pragma once

#include "util/path.hpp"

namespace zludapack::inline util {

/// Whether the text starts with `http:`, `https:` or `file:`.
bool is_url(std::string_view text);
/// These two are in lower case, and empty unless the text is a well-formed URL with a host.
std::string url_scheme(std::string_view url);
std::string url_host(std::string_view url);
/// Whether its host is this machine.
bool is_loopback_url(std::string_view url);
/// The last part of the path, decoded.
std::string url_file_name(std::string_view url);
std::string url_encode(std::string_view text);
/// The URL without its password, query and fragment, which can all be secrets.
std::string public_url(std::string_view url);
/// Any text, with each address in it cut down to its host and its file's name. A token can stand in every other part.
std::string without_secrets(std::string_view text);

/// Where a link on the page `base` leads. Empty if either is malformed.
std::string url_join(std::string_view base, std::string_view link);
/// The URL of a file in a folder, with the folder's query. `relative` is not encoded yet.
std::string url_below(std::string_view folder, std::string_view relative);
/// The path of a `file:` URL.
std::optional<Path> url_local_path(std::string_view url);
/// The path must be absolute.
std::string file_url(const Path& path);

}  // namespace zludapack::inline util
