// walk_json FILE: what simdjson needs on one core to walk every value of every event, keeping nothing.
// The file is read before the clock starts. Prints the seconds, and the number of values.
#include <chrono>
#include <cstdio>

#include <simdjson.h>

using simdjson::ondemand::json_type;

static size_t walk(simdjson::ondemand::value value) {
    size_t count = 0;
    switch (json_type(value.type())) {
    case json_type::object:
        for (auto field : value.get_object()) {
            count += walk(field.value());
        }
        return count;
    case json_type::array:
        for (auto item : value.get_array()) {
            count += walk(item.value());
        }
        return count;
    case json_type::string:
        return value.get_string().error() == simdjson::SUCCESS;
    case json_type::number:
        return value.get_double().error() == simdjson::SUCCESS;
    default:
        return 1;
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        return 1;
    }
    simdjson::padded_string text = simdjson::padded_string::load(argv[1]);
    auto start = std::chrono::steady_clock::now();
    simdjson::ondemand::parser parser;
    simdjson::ondemand::document document = parser.iterate(text);
    size_t count = walk(document["traceEvents"]);
    std::printf("%f %zu\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), count);
}
