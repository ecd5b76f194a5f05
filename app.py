"""The dashboard's navigation."""

import streamlit as st

from pages.widgets import chrome, server


def navigate() -> None:
    chrome.set_up_page()
    pages = [
        st.Page("pages/grade.py", title="Grade", default=True),
        st.Page("pages/session.py", title="Session"),
        st.Page("pages/agreement.py", title="Agreement"),
        st.Page("pages/rate.py", title="Rate"),
    ]
    st.navigation(pages, position="top").run()


app = st.App(
    navigate,
    routes=server.ROUTES,
    middleware=server.MIDDLEWARE,
    lifespan=server.lifespan,
    on_script_error=chrome.show_failure,
)
