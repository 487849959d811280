#include "linker.h"

#include "call.h"
#include "rewrite.h"

namespace driver {
namespace {

std::string linkSpirv(const std::vector<std::string>& modules) {
  if (modules.size() == 1) return modules[0];
  const auto result = runTool({SPIRV_LINK, "--create-library", "--allow-partial-linkage", "--allow-pointer-mismatch",
                               "--use-highest-version", "-o", "-"},
                              modules);
  if (!result.succeeded) throw BuildError{result.messages};
  Spirv linked(result.output);
  mergeBuiltIns(linked);
  return linked.encode();
}

std::string prepare(const uint8_t* bytes, size_t size, const ze_module_constants_t* constants) {
  const std::string input(reinterpret_cast<const char*>(&required(bytes)), size);
  const bool isBinary =
      size >= sizeof spv::MagicNumber && memcmp(bytes, &spv::MagicNumber, sizeof spv::MagicNumber) == 0;
  const auto validation = isBinary ? runTool({SPIRV_VAL}, {input}) : ToolResult{false, {}, "it lacks the magic number"};
  expect(validation.succeeded, ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
         "invalid SPIR-V, for which Intel's driver can end the process: ", validation.messages);
  if (!constants) return input;
  Spirv spirv(input);
  specialize(spirv, *constants);
  return spirv.encode();
}

/// The module's SPIR-V with its variables, its own and imported ones, at their addresses.
struct Relocated {
  Spirv spirv;
  bool hasInitializer;

  explicit Relocated(const Module& module) : spirv(module.source.spirv) {
    std::map<uint32_t, uint64_t> addresses;
    for (const auto& variable : module.interface.variables) {
      const auto storage = variable.imported ? module.providers.at(variable.name)->findVariable(variable.name)
                                             : module.storage.at(variable.id);
      if (!storage) throw BuildError{text(variable.name, " is imported as a variable, and exported as a function")};
      addresses[variable.id] = storage->block.contents.address;
    }
    copyByValueParameters(spirv);
    hasInitializer = relocateVariables(spirv, addresses);
  }
};

Ref<Module> providerOf(const std::string& name, const std::vector<Ref<Module>>& modules) {
  const auto provides = [&](const Ref<Module>& module) { return module->interface.exports.contains(name); };
  const auto count = std::ranges::count_if(modules, provides);
  if (count != 1) throw BuildError{text(count ? "more than one module exports " : "unresolved symbol ", name)};
  return *std::ranges::find_if(modules, provides);
}

}  // namespace

ModuleSource compile(const ze_module_desc_t& descriptor) {
  std::string flags = descriptor.pBuildFlags ? descriptor.pBuildFlags : "";
  const auto* parts = chained<ze_module_program_exp_desc_t>(descriptor, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC);
  if (!parts) return {prepare(descriptor.pInputModule, descriptor.inputSize, descriptor.pConstants), flags};

  expectExtension(ZE_MODULE_PROGRAM_EXP_NAME);
  expect(parts->count > 0 && parts->inputSizes && parts->pInputModules, invalid, "the program has no modules");
  note("modules", parts->count);
  if (parts->pBuildFlags) flags.clear();  // They replace the descriptor's.
  std::vector<std::string> modules;
  for (uint32_t i = 0; i < parts->count; i++) {
    modules.push_back(
        prepare(parts->pInputModules[i], parts->inputSizes[i], parts->pConstants ? parts->pConstants[i] : nullptr));
    if (parts->pBuildFlags && parts->pBuildFlags[i]) flags += text(flags.empty() ? "" : " ", parts->pBuildFlags[i]);
  }
  return {linkSpirv(modules), flags};
}

void buildProgram(const Ref<Module>& module) {
  const Relocated main(*module);
  std::vector<std::string> parts{main.spirv.encode()};
  for (const auto& provider : withProviders(module)) {
    if (provider == module) continue;
    Relocated library(*provider);
    removeEntryPoints(library.spirv);
    parts.push_back(library.spirv.encode());
  }
  const auto program = std::make_shared<Program>(*module->context, linkSpirv(parts));
  if (main.hasInitializer) program->runOnce(initializerKernel);
  module->program = program;
}

void linkDynamically(const std::vector<Ref<Module>>& modules) {
  auto unlinked = modules;
  std::erase_if(unlinked, [](const auto& module) { return module->program != nullptr; });
  try {
    for (const auto& module : unlinked) {
      for (const auto& name : module->interface.imports) module->providers[name] = providerOf(name, modules);
    }
    for (const auto& module : unlinked) buildProgram(module);
  } catch (...) {
    for (const auto& module : unlinked) {
      module->providers.clear();
      module->program = nullptr;
    }
    throw;
  }
}

}  // namespace driver
