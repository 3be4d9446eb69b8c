// Classes that only hold values, such as RunFile. They cost far less to compile than pybind11's.
#pragma once

#include <initializer_list>
#include <optional>
#include <utility>

#include "bindings/python/errors.hpp"

namespace fpgacm::python {

class Facts {
 public:
  void define(py::module_& module, const char* name, const char* doc) {
    py::dict members;
    members["__doc__"] = doc;
    members["__module__"] = module.attr("__name__");
    const py::object base = py::module_::import("types").attr("SimpleNamespace");
    class_ = py::type::of(base)(name, py::make_tuple(base), members).release();
    module.attr(name) = class_;
  }

  [[nodiscard]] py::object of(
      std::initializer_list<std::pair<const char*, py::object>> values) const {
    py::object facts = class_();
    for (const auto& [name, value] : values) py::setattr(facts, name, value);
    return facts;
  }

 private:
  py::handle class_;  ///< Never freed, as `error_class`.
};

template <class T>
py::object or_none(const std::optional<T>& value) {
  return value ? py::cast(*value) : py::none{};
}

}  // namespace fpgacm::python
