#pragma once

// The wording of the pages of `setup`.

#include "cli/view.hpp"
#include "install/belongings.hpp"
#include "install/install.hpp"

namespace zludapack {

Page plan_page(const InstallResult& plan, const std::string& app, bool is_window);
Page terms_page(const SdkRelease& release);
/// `can_start` is whether there is a program to start the app with.
Page ready_page(const Reply& outcome, const std::string& app, bool can_start);
Page undo_page(const std::string& app, bool keeps_venv);
Page clearing_page(const std::string& heading, const std::vector<Belonging>& belongings, const Strings& so_far);
/// Its options are numbered from 1.
Page choice_page(const std::string& heading, const std::vector<std::pair<std::string, std::string>>& choices);

}  // namespace zludapack
