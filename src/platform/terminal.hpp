#pragma once

#include "util/path.hpp"

namespace zludapack::inline platform {

enum class Stream { Out, Err };

/// Writes UTF-8 so that it arrives whole on a console, in a pipe or in a file. Returns false if it cannot.
bool write_to(Stream stream, std::string_view text);
/// Whether the stream is a terminal that takes ANSI colours and cursor moves.
bool is_terminal(Stream stream);

/// In characters. Nothing if the stream is no terminal.
std::optional<size_t> terminal_width(Stream stream);
/// Whether the window was opened for this program alone, as after a double click, and will close with it.
bool owns_its_window();
void wait_for_key();

/// Whether standard input is a terminal.
bool has_keyboard();
/// So that an Enter that was pressed during a long wait answers nothing.
void drop_typed_keys();
/// Nothing at the end of the input, or on Ctrl-C.
std::optional<std::string> read_line();

}  // namespace zludapack::inline platform
