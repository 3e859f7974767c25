library(testthat)
library(pylabelrank)

test_check("pylabelrank")
