#pragma once

#include "catalog/build.hpp"
#include "util/json.hpp"

namespace zludapack::catalog {

void to_json(Json& json, const AliasRule& alias);
void from_json(const Json& json, AliasRule& alias);
void to_json(Json& json, const Launch& launch);
void from_json(const Json& json, Launch& launch);
void to_json(Json& json, const Build& build);
void from_json(const Json& json, Build& build);

}  // namespace zludapack::catalog
