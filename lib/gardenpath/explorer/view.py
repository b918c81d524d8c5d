"""The explorer's page as a function of its state. The templates escape all text."""

from gardenpath.circuits.labels import HIGH
from gardenpath.data.contrasts import LABELS, title
from gardenpath.explorer import markup, rules
from gardenpath.explorer.charts import LABEL_COLORS
from gardenpath.explorer.session import Session
from gardenpath.explorer.state import TABS, name_of
from gardenpath.explorer.tabs import CONTENTS
from gardenpath.explorer.templates import TEMPLATES
from gardenpath.show.theme import GP, GREY, NON_GP


def render(session: Session, template: str = "explorer.html") -> str:
    atlas, state = session.atlas, session.state
    shaded = session.members(state.shade or state.feature)
    sentences = [each for each in (session.first, session.second) if each]
    shading = [sentence.activation(shaded) for sentence in sentences]
    table, unsaved = rules.rules_table(session)
    saved = atlas.annotations.of(*state.feature)
    return markup.STYLE + TEMPLATES.get_template(template).render(
        session=session,
        state=state,
        atlas=atlas,
        tabs=TABS,
        tab=CONTENTS[state.tab](session),
        conditions=[(name, title(name)) for name in atlas.items["condition"].unique()],
        labels=list(dict.fromkeys([*LABELS, *atlas.annotations.table["Category"].unique()])),
        shading=shading,
        # One scale for both sentences, on which a trace of activation looks faint.
        darkest=max([_usual(session), *(value for each in shading for value in each.values())]),
        roles=rules.word_roles(session),
        known_roles=rules.stimulus_roles(atlas.items),
        rules=len(table),
        unsaved=unsaved,
        command=rules.causal_command(session) if rules.is_saved(session, table) else "",
        about=atlas.about(*state.feature),
        note="" if saved is None else saved["Annotation"],
        name_of=name_of,
        prediction_html=markup.prediction_html,
        label_colors=LABEL_COLORS,
        gp=GP,
        non_gp=NON_GP,
        grey=GREY,
    )


def _usual(session: Session) -> float:
    state = session.state
    return 1e-9 if state.shade else session.atlas.high(*state.feature) / HIGH
