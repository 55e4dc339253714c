// CodeMirror, for Python. Its colours are in style.css.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { Annotation, EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

const byProgram = Annotation.define();
const mark = StateEffect.define();
const marks = StateField.define({
  create: () => Decoration.none,
  update: (old, { changes, effects }) =>
    effects.findLast((effect) => effect.is(mark))?.value ?? old.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

export class Editor {
  // Without `onType`, the text can only be read.
  constructor(parent, label, { onType, onRun } = {}) {
    const run = () => onRun?.() || true;
    this.view = new EditorView({
      parent,
      extensions: [
        python(),
        indentUnit.of("    "),
        syntaxHighlighting(classHighlighter),
        lineNumbers(),
        bracketMatching(),
        history(),
        marks,
        EditorView.lineWrapping,
        EditorState.readOnly.of(!onType),
        EditorView.contentAttributes.of({ "aria-label": label }),
        keymap.of([
          { key: "Mod-Enter", run },
          { key: "Shift-Enter", run },
        ]),
        keymap.of([indentWithTab, ...defaultKeymap, ...historyKeymap]),
        // Tab passes through the editor until someone starts to work in it. Then it indents.
        EditorView.domEventObservers({
          blur: () => this.view.setTabFocusMode(true),
          click: () => this.view.setTabFocusMode(!onType),
          input: () => this.view.setTabFocusMode(!onType),
        }),
        EditorView.updateListener.of(({ docChanged, transactions }) => {
          if (docChanged && !transactions.some((t) => t.annotation(byProgram))) onType();
        }),
      ],
    });
    this.view.setTabFocusMode(true);
  }

  get text() {
    return this.view.state.doc.toString();
  }

  set text(insert) {
    if (insert !== this.text) this.#change({ from: 0, to: this.view.state.doc.length, insert });
  }

  // Rewrite a part and point it out. Returns the changes, which map old positions to new ones.
  rewrite(from, to, insert) {
    const lit = Decoration.mark({ class: "rewritten" }).range(from, from + insert.length);
    const effects = [mark.of(Decoration.set(lit))];
    const changes = this.#change({ from, to, insert }, effects);
    this.#reveal(from);
    return changes;
  }

  // Mark the line of an error, or none.
  blame(number) {
    const { doc } = this.view.state;
    const line = number >= 1 && doc.line(Math.min(Math.trunc(number), doc.lines));
    const found = line ? Decoration.line({ class: "blamed" }).range(line.from) : [];
    if (line || this.blamed) this.view.dispatch({ effects: mark.of(Decoration.set(found)) });
    if (line && !this.view.hasFocus) this.#reveal(line.from);
    this.blamed = Boolean(line);
  }

  #change(changes, effects) {
    const transaction = this.view.state.update({ changes, effects, annotations: byProgram.of(1) });
    this.view.dispatch(transaction);
    return transaction.changes;
  }

  // Only the editor scrolls. The page must stay under a finger that is dragging.
  #reveal(position) {
    const { top, bottom } = this.view.lineBlockAt(position);
    const scroller = this.view.scrollDOM;
    const least = bottom + 16 - scroller.clientHeight;
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, least));
  }
}
