import streamlit as st

from copylib.ui import guards, parts
from copylib.ui.studio import comparing, copies, effects

case = guards.case()
shown = copies.in_view(case)

if (proof := case.proof(shown.id)) is None:
    with parts.conclusion(f"Copy {shown.id} has not had its own audit yet, so there is nothing to compare."):
        copies.prove_button(case, shown)
    st.stop()

compared = comparing.side_by_side(case, shown)
proofs = comparing.proofs_of(case, compared)

for saved in compared:
    copies.warn(case, saved, named=len(proofs) > 1)
comparing.conclude(case, shown, proof)
copies.show_notes(shown)
comparing.headlines(shown, proof)
comparing.actions(case, compared)

attribute = None
if paired := proof.comparison.paired:
    tables = {"Original": proof.original.groups} | {name: each.copy.groups for name, each in proofs.items()}
    if len(paired.groups):
        st.subheader("Group by group", anchor=False)
    attribute = effects.by_group(tables, paired.groups, proof.copy.policy, "impact_ratio")
comparing.findings(compared, proofs)
effects.fidelity(proofs, case.copy(shown.id), attribute)
comparing.proxies(case, shown, proof)
