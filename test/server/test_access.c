#include "harness/test.h"
#include "server/access.h"

TL_TEST(a_server_for_other_machines_takes_addresses_and_its_own_names_alone)
{
    tl_access access = {.host = "gpu1.example", .machine = "gpu1"};
    static const char *const allowed[] = {"gpu1:7420", "GPU1.example", "192.0.2.7:1", "[2001:db8::1]:80", "localhost"};
    static const char *const refused[] = {"other.example", "gpu1.other.example", "gpu1:x", "[::1", "[::1]x", "", NULL};
    for (size_t i = 0; i < TL_COUNT(allowed); i++) {
        CHECK(tl_access_allows_host(&access, allowed[i]));
    }
    for (size_t i = 0; i < TL_COUNT(refused); i++) {
        CHECK(!tl_access_allows_host(&access, refused[i]));
    }
    access.is_loopback = true;
    CHECK(!tl_access_allows_host(&access, "192.0.2.7:1") && !tl_access_allows_host(&access, "gpu1"));
}
