"""What each enhancer costs, beside what it gains."""

import pandas as pd

from uiebench.results.study import RAW

_GAIN = ("model", "protocol", "metric", "delta", "ci_low", "ci_high", "verdict")
COLUMNS = ("dataset", "enhancer", "milliseconds", "q_index_gain", *_GAIN)


def table(quality: pd.DataFrame, leaderboard: pd.DataFrame) -> pd.DataFrame:
    image, arm = ["dataset", "split", "image"], ["dataset", "enhancer"]
    is_raw = quality["enhancer"] == RAW
    raw = quality[is_raw].set_index(image)["q_index"].rename("raw_q_index")
    enhanced = quality[~is_raw].astype({"milliseconds": float}).join(raw, on=image)
    costs = (
        enhanced.assign(gain=enhanced["q_index"] - enhanced["raw_q_index"])
        .groupby(arm, sort=False)
        .agg(milliseconds=("milliseconds", "median"), q_index_gain=("gain", "mean"))
    )
    gains = leaderboard[leaderboard["primary"].astype(bool)].set_index(arm)[list(_GAIN)]
    return costs.reset_index().join(gains, on=arm)
