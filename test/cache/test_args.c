/* Writing arguments. */
#include "cache/args.h"
#include "harness/test.h"

/* A pipeline's worker goes on to its next piece after one has failed. */
TL_TEST(a_writer_has_room_for_each_field_whichever_allocation_failed_before)
{
    for (uint64_t failing = 1; failing < 8; failing++) {
        tl_memory memory = {0};
        tl_pools pools;
        tl_arg_writer writer;
        tl_pools_init(&pools, &memory);
        CHECK_OK(tl_arg_writer_init(&writer, &memory, &pools));
        memory.fail_at = memory.allocations + failing;
        unsigned failures = 0;
        for (unsigned field = 0; field < 200; field++) {
            CHECK(writer.fields.count == writer.fields.capacity || writer.words.count + 2 <= writer.words.capacity);
            failures += tl_arg_add_integer(&writer, 1, -1) != TL_OK;
        }
        CHECK_EQ(failures, 1);
        tl_arg_writer_free(&writer);
        tl_pools_free(&pools);
    }
}
