#pragma once

#include "pack/packer.hpp"

namespace zludapack::ship {

/// What is published in that folder of the request's app and channel, by variant. Throws if its users could not take
/// the release that the request makes, as far as that shows before it is packed.
std::map<std::string, pack::PreviousCell> read_previous(const std::string& folder, const pack::PackRequest& request,
                                                        const fetch::Fetcher& fetcher);

}  // namespace zludapack::ship
