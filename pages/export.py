import streamlit as st

from copylib.ui import guards
from copylib.ui.studio import copies, exporting

case = guards.case()
shown = copies.in_view(case)

exporting.conclude(case, shown)
copies.warn(case, shown, named=False)
copies.show_notes(shown)
exporting.offer_formats(case, shown)

referral, disclosure = st.columns(2, border=True)
with referral:
    exporting.show_referral(case, shown)
with disclosure:
    exporting.offer_disclosure(case, shown)
