"""What a study is made of. Each step works out its key, and hands out a job if the store lacks it."""
