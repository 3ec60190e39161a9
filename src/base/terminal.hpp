#pragma once

#include <string_view>

namespace zludapack {

enum class Stream { Out, Err };

/// Writes UTF-8 so that it arrives whole on a console, in a pipe or in a file. Returns false if it cannot.
bool write_to(Stream stream, std::string_view text);
/// Whether the stream is a terminal that takes ANSI colours and cursor moves.
bool is_terminal(Stream stream);

/// Whether the window was opened for this program alone, as after a double click, and will close with it.
bool owns_its_window();
void wait_for_key();

}  // namespace zludapack
