// The wording of the wizard's pages.
#pragma once

#include "operations/examine.hpp"
#include "operations/install.hpp"
#include "operations/storage.hpp"
#include "wizard/view.hpp"

namespace zludapack::wizard {

Page plan_page(const operations::InstallResult& result, const std::string& app, bool is_window);
Page terms_page(const catalog::SdkRelease& release);
/// `can_start` is whether there is a program to start the app with.
Page ready_page(const operations::InstallResult& result, const std::string& app, bool can_start);
/// For an app that is set up.
Page menu_page(const operations::Examination& found, const std::string& app, bool can_start);
/// Headed by the cause, with a button for each fix that zludapack can carry out itself.
Page problem_page(const assess::Problem& cause);
Page undo_page(const std::string& app, bool has_own_venv);
Page prune_page(const observe::KeptPackages& kept);
Page clearing_page(const std::string& heading, const std::vector<operations::StoredItem>& items, const Strings& so_far);
/// Its options are numbered from 1.
Page choice_page(const std::string& heading, const std::vector<std::pair<std::string, std::string>>& choices);

}  // namespace zludapack::wizard
