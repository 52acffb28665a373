#!/bin/bash
# The cluster anew for each of three orders of its classes. SEEDS names others.
# shellcheck source=tests/cluster/prelude.sh
. "$(dirname "$0")/prelude.sh"
for seed in ${SEEDS:-1 2 3}; do
    echo "seed $seed"
    (build_and_check "$seed")
    th down
done
