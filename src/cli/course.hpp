#pragma once

#include "cli/options.hpp"
#include "cli/view.hpp"
#include "install/request.hpp"

namespace zludapack {

struct CourseSettings {
  InstallRequest request;
  Catalog catalog;
  NetworkOptions network;
  OutputOptions output;
  Strings own_flags;  ///< those that `setup` takes
};

/// The steps of `setup` for one folder: the plan, the work and the first start, or the choices for an app that is set
/// up. A reply with an error or a problem is the view's to show. No lock is held while a question waits.
/// `folder` becomes the app's own where it held several.
Reply run_course(View& view, Path& folder, const CourseSettings& settings);

/// Lists the downloads and what no app uses, and removes them if the user agrees.
Reply offer_to_clear(View& view, const CourseSettings& settings, const std::string& heading, Reply so_far = {});
/// Says that it is done, and after the last app offers to remove the rest.
Reply after_undoing(View& view, const CourseSettings& settings, const Path& environment, Reply so_far);

}  // namespace zludapack
