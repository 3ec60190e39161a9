#include "catalog/cards.hpp"

#include "catalog/catalog.hpp"
#include "unit/testing.hpp"

namespace zludapack {
namespace {

const std::string kAmd = "Advanced Micro Devices, Inc.";
const DisplayAdapter kRx6600{"AMD Radeon RX 6600", R"(PCI\VEN_1002&DEV_73FF&REV_C7)", kAmd, "32.0.13031.8021"};
const DisplayAdapter kCezanne{"AMD Radeon(TM) Graphics", R"(pci\ven_1002&dev_1638)", kAmd, "31.0.21921.1000"};
const DisplayAdapter kGeForce{"NVIDIA GeForce RTX 3060", R"(pci\ven_10de&dev_2504)", "NVIDIA", "32.0.15.6094"};
const DisplayAdapter kRemote{"Microsoft Remote Display Adapter", "RdpIdd_IndirectDisplay", "Microsoft", "10.0.1"};

catalog::Catalog catalog_with(const std::string& text) {
  return catalog::make_catalog(catalog::ManifestText{"format = 1\n" + text, Path("m")});
}

std::vector<hip::Card> cards_of(const std::vector<DisplayAdapter>& adapters, const std::string& manifest = "") {
  const catalog::Catalog catalog = catalog_with(manifest);
  return hip::identify_cards(adapters, catalog::read_cards(catalog.manifests), catalog.gpus.integrated);
}

Strings labels(const std::vector<hip::Card>& cards) {
  Strings found;
  for (const auto& card : cards) found.push_back(card.label());
  return found;
}

TEST_CASE("AMD's discrete card comes first, and virtual adapters are no cards") {
  const auto cards = cards_of({kRemote, kGeForce, kCezanne, kRx6600});
  CHECK(labels(cards) == Strings{"AMD Radeon RX 6600 (gfx1032)", "AMD Radeon(TM) Graphics (gfx90c)",
                                 "NVIDIA GeForce RTX 3060 (PCI id 10de:2504)"});
  CHECK(cards.at(1).integrated);
  CHECK_FALSE(hip::has_only_other_cards(cards));
  CHECK_FALSE(hip::lacks_amd_driver(cards));
  CHECK_FALSE(hip::has_only_other_cards(cards_of({kRemote})));
}

TEST_CASE("A card that was taken out counts for nothing") {
  DisplayAdapter old = kRx6600;
  old.removed = true;
  CHECK(hip::has_only_other_cards(cards_of({old, kGeForce})));
  CHECK(hip::amd_driver_versions({old, kCezanne, kGeForce}) == Strings{"31.0.21921.1000"});
}

TEST_CASE("An AMD card on Windows' basic driver is known, and lacks its driver") {
  const auto cards =
      cards_of({{"Microsoft Basic Display Adapter", R"(PCI\VEN_1002&DEV_67DF&SUBSYS_1)", "Microsoft", "10.0.1"}});
  CHECK(labels(cards) == Strings{"AMD graphics card (gfx803)"});
  CHECK(hip::lacks_amd_driver(cards));
}

TEST_CASE("The SDK and the newest torch follow from the target") {
  const auto models = catalog::read_cards(catalog_with("").manifests);
  for (const char* gfx : {"gfx803", "gfx900", "gfx906"})
    CHECK(hip::find_card_model(models, gfx)->hip == Strings{"5.7"});
  CHECK(hip::find_card_model(models, "gfx803")->newest_torch.str() == "2.3.1");
  CHECK(hip::find_card_model(models, "gfx906")->newest_torch.empty());
  CHECK(hip::find_card_model(models, "GFX1201")->is_served_by(Version("6.4")));
  CHECK_FALSE(hip::find_card_model(models, "gfx1201")->is_served_by(Version("6.2")));
  CHECK(hip::find_card_model(models, "gfx9999") == nullptr);
}

TEST_CASE("A user's card and pack come before the built-in ones") {
  const std::string manifest = R"(
    card = [{gfx = "gfx1032", hip = ["6.2"]}]
    kernels = [{gfx = ["gfx1032"], hip = ["6.4"], url = "file:///mine.7z"}])";
  CHECK(cards_of({kRx6600}, manifest).at(0).model->hip == Strings{"6.2"});
  CHECK(
      catalog::find_kernels(catalog::read_kernels(catalog_with(manifest).manifests), "gfx1032", Version("6.4"))->url ==
      "file:///mine.7z");
}

TEST_CASE("A pack is found by target and SDK, and known again by its hash or its name") {
  const auto packs = catalog::read_kernels(catalog_with("").manifests);
  const catalog::KernelPackSource* pack = catalog::find_kernels(packs, "gfx1032", Version("6.4"));
  REQUIRE(pack != nullptr);
  CHECK(pack->url.ends_with("/v0.6.4.2/rocm.gfx1032.for.hip.6.4.2.7z"));
  CHECK(catalog::find_kernels(packs, "gfx1032", Version("6.2")) == nullptr);
  CHECK(catalog::recognise_kernels(packs, "ROCM.gfx1032.for.hip.6.4.2 (1).7z", sha256_of("x")) == pack);
  CHECK(catalog::recognise_kernels(packs, "rocm.gfx1032.for.hip.6.4.2", std::nullopt) == pack);
  const catalog::KernelPackSource* pinned = catalog::find_kernels(packs, "gfx906", Version("5.7"));
  CHECK(catalog::recognise_kernels(packs, "renamed.7z", pinned->sha256) == pinned);
  CHECK(catalog::recognise_kernels(packs, "rocblas.for.gfx906.7z", sha256_of("x")) == nullptr);
  CHECK(catalog::recognise_kernels(packs, "mine.7z", std::nullopt) == nullptr);
}

TEST_CASE("A wrong card or pack is named by its line and key") {
  const auto read = [](const std::string& text) {
    const catalog::Catalog catalog = catalog_with(text);
    catalog::read_cards(catalog.manifests);
    catalog::read_kernels(catalog.manifests);
  };
  CHECK_THROWS_WITH(read(R"(card = [{gfx = "gfx1032", hip = ["6.4"], pci = ["0x73"]}])"),
                    R"(m:2: "card.pci" must hold device ids such as "73ff")");
  CHECK_THROWS_WITH(read(R"(kernels = [{gfx = ["1032"], hip = ["6.4"], url = "file:///a.7z"}])"),
                    R"(m:2: "kernels.gfx" must name a target, such as "gfx1032")");
}

}  // namespace
}  // namespace zludapack
