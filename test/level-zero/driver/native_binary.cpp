#include "native_binary.h"

#include <elf.h>

#include "failure.h"

namespace driver {
namespace {

constexpr Elf64_Half intelGraphicsMachine = 205;

enum SectionIndex { namesSection = 1, infoSection, spirvSection, flagsSection, sectionCount };

struct SectionKind {
  const char* name;
  Elf64_Word type;
};

constexpr SectionKind sectionKinds[sectionCount] = {
    {"", SHT_NULL},       {".shstrtab", SHT_STRTAB},          {".ze_info", 0xFF000011},
    {".spv", 0xFF000009}, {".misc.buildOptions", 0xFF000014},
};

/// The start of the file. The sections' contents follow.
struct Headers {
  Elf64_Ehdr file;
  Elf64_Shdr sections[sectionCount];
  size_t checksum;  // Of the contents.
};

Elf64_Ehdr fileHeader() {
  Elf64_Ehdr header{};
  memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = header.e_version = EV_CURRENT;
  header.e_type = ET_REL;
  header.e_machine = intelGraphicsMachine;
  header.e_shoff = header.e_ehsize = sizeof header;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = sectionCount;
  header.e_shstrndx = namesSection;
  return header;
}

size_t checksumOf(std::string_view contents) {
  return std::hash<std::string_view>{}(contents);
}

}  // namespace

std::string writeNativeBinary(const ModuleSource& source, const Interface& interface) {
  Headers headers{fileHeader(), {}, 0};
  std::string sections[sectionCount] = {"", "", "kernels:\n", source.spirv, source.flags};
  for (const auto& kernel : interface.kernels) sections[infoSection] += text("  - name: ", kernel.name, '\n');
  for (size_t i = 0; i < sectionCount; i++) {
    headers.sections[i].sh_name = sections[namesSection].size();
    sections[namesSection] += text(sectionKinds[i].name, '\0');
  }
  std::string contents;
  for (size_t i = namesSection; i < sectionCount; i++) {
    headers.sections[i].sh_type = sectionKinds[i].type;
    headers.sections[i].sh_offset = sizeof headers + contents.size();
    headers.sections[i].sh_size = sections[i].size();
    contents += sections[i];
  }
  headers.checksum = checksumOf(contents);
  return std::string(reinterpret_cast<const char*>(&headers), sizeof headers) + contents;
}

ModuleSource readNativeBinary(std::string_view bytes) {
  constexpr auto refusal = ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
  Headers headers;
  if (bytes.copy(reinterpret_cast<char*>(&headers), sizeof headers) < sizeof headers) fail(refusal);
  const Elf64_Ehdr expected = fileHeader();
  if (memcmp(&headers.file, &expected, sizeof expected) != 0) fail(refusal);
  if (headers.checksum != checksumOf(bytes.substr(sizeof headers))) fail(refusal);
  const auto section = [&](SectionIndex index) {
    if (headers.sections[index].sh_offset > bytes.size()) fail(refusal);
    return std::string(bytes.substr(headers.sections[index].sh_offset, headers.sections[index].sh_size));
  };
  return {section(spirvSection), section(flagsSection)};
}

}  // namespace driver
