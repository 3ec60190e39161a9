#include "platform/system.hpp"

#include <fmt/format.h>

#include <map>
#include <memory>

#include "platform/windows/native.hpp"

// This needs windows.h first.
#include <setupapi.h>

namespace zludapack::inline platform {
namespace {

constexpr GUID kDisplayClass{0x4d36e968, 0xe325, 0x11ce, {0xbf, 0xc1, 0x08, 0x00, 0x2b, 0xe1, 0x03, 0x18}};
constexpr int kMostAdapters = 64;

/// Up to the first null, which is also the first entry of a list.
std::string first_text(const std::wstring& buffer) { return narrow(buffer.substr(0, buffer.find(L'\0'))); }

std::string driver_value(const std::string& driver_key, const wchar_t* name) {
  const std::wstring key = widen(R"(SYSTEM\CurrentControlSet\Control\Class\)" + driver_key);
  std::wstring text(512, L'\0');
  auto size = static_cast<DWORD>(text.size() * sizeof(wchar_t));
  const auto status = RegGetValueW(HKEY_LOCAL_MACHINE, key.c_str(), name, RRF_RT_REG_SZ, nullptr, text.data(), &size);
  return status == ERROR_SUCCESS ? first_text(text) : "";
}

/// Each display device's hardware id, by the name of its driver's key.
std::map<std::string, std::string> display_devices(DWORD flags) {
  HDEVINFO list = SetupDiGetClassDevsW(&kDisplayClass, nullptr, nullptr, flags);
  if (list == INVALID_HANDLE_VALUE) return {};
  const std::shared_ptr<void> owner(list, SetupDiDestroyDeviceInfoList);
  SP_DEVINFO_DATA device{.cbSize = sizeof(SP_DEVINFO_DATA)};
  const auto property = [&](DWORD which) {
    std::wstring text(1024, L'\0');
    SetupDiGetDeviceRegistryPropertyW(list, &device, which, nullptr, reinterpret_cast<BYTE*>(text.data()),
                                      static_cast<DWORD>(text.size() * sizeof(wchar_t)), nullptr);
    return first_text(text);
  };
  std::map<std::string, std::string> devices;
  for (DWORD index = 0; SetupDiEnumDeviceInfo(list, index, &device) != FALSE; ++index)
    devices[lower(property(SPDRP_DRIVER))] = property(SPDRP_HARDWAREID);
  return devices;
}

}  // namespace

std::vector<DisplayAdapter> display_adapters() {
  const auto known = display_devices(0);
  const auto present = display_devices(DIGCF_PRESENT);
  std::vector<DisplayAdapter> adapters;
  for (int number = 0; number < kMostAdapters; ++number) {
    const std::string key = fmt::format(R"({{4d36e968-e325-11ce-bfc1-08002be10318}}\{:04})", number);
    DisplayAdapter adapter{.name = driver_value(key, L"DriverDesc"),
                           .device_id = driver_value(key, L"MatchingDeviceId"),
                           .provider = driver_value(key, L"ProviderName"),
                           .driver_version = driver_value(key, L"DriverVersion"),
                           .removed = known.contains(key) && !present.contains(key)};
    // Windows' own basic driver matches any card, as PCI\CC_0300. Then only the device tells whose it is.
    if (known.contains(key) && !has_text(lower(adapter.device_id), "&dev_")) adapter.device_id = known.at(key);
    if (!adapter.device_id.empty() || !adapter.driver_version.empty()) adapters.push_back(std::move(adapter));
  }
  // A device with no driver at all has no key.
  if (const auto bare = present.find(""); bare != present.end()) adapters.push_back({.device_id = bare->second});
  return adapters;
}

}  // namespace zludapack::inline platform
