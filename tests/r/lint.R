# lintr's default rules on all R code, with the project's line length.
source("checks.R")
linters <- lintr::linters_with_defaults(line_length_linter = lintr::line_length_linter(100))

# Outside the package, lintr cannot see what one script takes from another.
for_scripts <- linters[names(linters) != "object_usage_linter"]

test("lintr finds nothing", {
  found <- c(lintr::lint_package("../../r", linters = linters),
             lintr::lint_dir("../../examples", linters = for_scripts),
             lintr::lint_dir(".", linters = for_scripts))
  for (lint in found) print(lint)
  expect_equal(length(found), 0)
})
