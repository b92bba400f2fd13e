import streamlit as st

from copylib.ui import guards, parts
from copylib.ui.studio import copies, reading

case = guards.case()
readable = [saved for saved in copies.usable(case) if saved.family in reading.FAMILIES]

if not readable:
    with parts.conclusion(
        "No copy is a tree or a scorecard yet. Those are the kinds that can be read in full."
    ):
        parts.next_step("Copy it as a tree", "depth")
    reading.offer_scorecard(case)
    st.stop()

shown = copies.pick(readable, reading.first_to_show(case, readable))
with parts.conclusion(reading.conclusion(case, shown)):
    copies.prove_button(case, shown)
copies.show_notes(shown)
reading.show(case, shown)
if shown.family == "tree":
    reading.show_rules(case, shown)
if not any(saved.family == "scorecard" for saved in readable):
    reading.offer_scorecard(case)
