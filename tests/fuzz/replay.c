/* Gives each file that it is passed to a fuzz target, in a build without libFuzzer. */
#include "common/fileio.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        AUTO_BUF struct buf input = { 0 };
        struct error err;
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(file_read(AT_FDCWD, argv[i], MIB(1), &input, &err) == 0);
        LLVMFuzzerTestOneInput((const uint8_t *)buf_text(&input), input.length);
    }
    return 0;
}
