#pragma once

#include "cli/command.hpp"
#include "install/install.hpp"

namespace zludapack {

Json downloads_json(const std::vector<ListedDownload>& downloads);
/// "ComfyUI, with Python 3.13, on an AMD Radeon RX 6600 (gfx1032)", and a line for each thing that is to be done.
/// Spaces make no columns in a dialog's font.
void say_preview(Reply& reply, const InstallResult& result, bool in_columns = true);
/// "This needs 14 GB of room, and C: has 212 GB." Empty if it needs none.
std::string room_in_words(const std::vector<RoomNeed>& needs);

}  // namespace zludapack
