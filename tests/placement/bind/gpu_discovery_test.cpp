// On imitations of the drivers' files, which say nothing of how a real driver behaves.
#include "placement/bind/gpu_discovery.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace overlap::placement {
namespace {

class GpuFiles : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& path, const std::string& text = "") const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream{root_ / path} << text;
  }
  void add_nvidia(const std::string& bus, const std::string& minor, const std::string& numa) const {
    write("proc/driver/nvidia/gpus/" + bus + "/information",
          "Model: \t\t X\nGPU UUID: \t GPU-" + minor + "\nDevice Minor: \t " + minor + "\n");
    write("sys/bus/pci/devices/" + bus + "/numa_node", numa + "\n");
  }
  void add_amd(int node, const std::string& minor, const std::string& numa) const {
    write("sys/class/kfd/kfd/topology/nodes/" + std::to_string(node) + "/properties",
          "simd_count 440\ndrm_render_minor " + minor + "\nunique_id " + minor + "\n");
    write("sys/class/drm/renderD" + minor + "/device/numa_node", numa + "\n");
  }
  [[nodiscard]] std::string found(Vendor wanted = Vendor::kUnknown) const {
    std::string text;
    for (const Gpu& gpu : gpus_in_sysfs(wanted, root_).devices) {
      text += gpu.name + '=' + gpu.uuid + '@' + std::to_string(gpu.numa.value_or(-1)) + ' ';
    }
    return text;
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "gpu_files." + std::to_string(getpid());
};

TEST_F(GpuFiles, NvidiaGoesByPciOrderAndSkipsWhatIsDenied) {
  add_nvidia("0000:c1:00.0", "0", "-1");
  add_nvidia("0000:03:00.0", "1", "3");
  add_nvidia("0000:41:00.0", "2", "2");
  EXPECT_EQ(found(), "0=GPU-1@3 1=GPU-2@2 2=GPU-0@-1 ");
  write("dev/nvidiactl");
  write("dev/nvidia2");
  EXPECT_EQ(found(), "0=GPU-2@2 ");
  EXPECT_EQ(found(Vendor::kAmd), "");
}

TEST_F(GpuFiles, AmdGoesByNodeOrderAndSkipsCpusAndWhatIsDenied) {
  write("sys/class/kfd/kfd/topology/nodes/0/properties", "simd_count 0\ndrm_render_minor 0\n");
  add_amd(1, "130", "3");
  add_amd(2, "129", "0");
  add_amd(3, "128", "1");
  write("dev/dri/renderD130");
  write("dev/dri/renderD128");
  EXPECT_EQ(found(), "0=GPU-0000000000000082@3 1=GPU-0000000000000080@1 ");
}

}  // namespace
}  // namespace overlap::placement
