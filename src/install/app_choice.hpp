#pragma once

// What an install does for the app besides ZLUDA: its torch and its launcher.

#include "install/resolve.hpp"

namespace zludapack {

/// For `--torch`. Sets the resolution's `torch_swap`, and the versions that pip is to keep. Throws if no torch suits.
void choose_app_torch(const InstallRequest& request, const Observation& seen, const Catalog& catalog,
                      Resolution& resolution);

/// Sets the resolution's `launcher`, or adds why there can be none. Unasked, it only renews an installed one.
void choose_launcher(const InstallRequest& request, const Observation& seen, Resolution& resolution);

/// What in the way that the app is started would take it off the card.
Findings warnings_about(const App& app, bool has_launcher);

}  // namespace zludapack
