"""A tree's rules or a scorecard's points, for a person to read in a spreadsheet."""

import pandas as pd

from copylib.copying import rules
from copylib.copying.copy import Copy
from copylib.copying.export.facts import referral_rule
from copylib.data.spreadsheet import to_csv


def write(copy: Copy) -> bytes:
    if rules.is_scorecard(copy):
        mark = rules.pass_mark(copy)
        last = pd.DataFrame([{"column": "Pass mark", "band": mark.text, "points": mark.points}])
        table = pd.concat([rules.scorecard_table(copy), last])
    else:
        whose = "the decision" if copy.favourable is None else f"'{copy.favourable}'"
        headings = {"score": f"chance of {whose}", "share": "share of synthetic points"}
        table = rules.rule_table(copy).rename(columns=headings)
    if rule := referral_rule(copy):
        table = pd.concat([table.astype(object), pd.DataFrame({table.columns[0]: [rule]})])
    return to_csv(table)
