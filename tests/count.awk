# Counts the cases in logs of cmocka, pytest, unittest and tests/r, and prints
# "PASSED FAILED SKIPPED". A case of cmocka's that starts and never ends has failed.
/\[ RUN      \]/ { failed++; running = 1 }
running && /\[       OK \]/ { failed--; passed++; running = 0 }
running && /\[  SKIPPED \]/ { failed--; skipped++; running = 0 }

/^=+ .* in [0-9.]+s.* =+$/ {
    for (word = 3; word <= NF; word++) {
        if ($word ~ /^passed/) passed += $(word - 1)
        if ($word ~ /^(failed|error)/) failed += $(word - 1)
        if ($word ~ /^skipped/) skipped += $(word - 1)
    }
}

/^ok: | \.\.\. ok$/ { passed++ }
/ \.\.\. (FAIL|ERROR)$/ { failed++ }

END { print passed + 0, failed + 0, skipped + 0 }
