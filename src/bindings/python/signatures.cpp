// Python takes a built-in function's signature from the start of its docstring.
#include "bindings/python/signatures.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "bindings/python/errors.hpp"
#include "bindings/python/parts.hpp"

namespace fpgacm::python {
namespace {

void describe_function(py::handle member, const Signature& signature) {
  const py::object function = py::getattr(member, "__func__", member);
  if (PyCFunction_Check(function.ptr()) == 0) return;  // A slot, which Python describes.
  const char*& doc = reinterpret_cast<PyCFunctionObject*>(function.ptr())->m_ml->ml_doc;
  std::string words = doc != nullptr ? doc : "";
  if (!words.empty() && *signature.types != '\0') words += "\n\n";
  words = fmt::format("{}({})\n--\n\n{}{}", signature.name, signature.parameters, words,
                      signature.types);
  std::free(const_cast<char*>(doc));  // pybind11 owns it so.
  doc = strdup(words.c_str());
}

}  // namespace

void add_signatures(py::module_& module) {
  for (const Signature& each : stub_signatures()) {
    const py::object owner = *each.owner == '\0' ? module : py::getattr(module, each.owner);
    if (*each.name != '\0') {
      describe_function(owner.attr(each.name), each);
    } else {
      owner.attr("__doc__") = py::str{"{}\n\n{}"}.format(owner.attr("__doc__"), each.types);
    }
  }
}

}  // namespace fpgacm::python
