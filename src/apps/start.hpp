// How an app starts: a script, by its path from the app's folder, or "module:function".
#pragma once

#include "apps/app.hpp"

namespace zludapack::apps {

inline bool is_function(std::string_view start) { return has_text(start, ":"); }

/// What the user typed, as it is recorded. Throws unless it names a function, or a script that the folder has.
std::string checked_start(const Path& folder, const std::string& typed);

/// What an app without a profile may start with. Those that look like an interface come first.
Strings start_candidates(const Path& folder);

}  // namespace zludapack::apps
