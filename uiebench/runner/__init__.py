"""From a suite to results: planning the jobs that the store lacks, and running them."""
