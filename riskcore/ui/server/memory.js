// The browser's side of resume.py: it stores sealed settings, and hands them back when asked.
// Each tab has its own copy. The browser's latest copy starts any new tab.
const read = (storage, slot) => {
  try {
    return JSON.parse(storage.getItem(slot));
  } catch {
    return null;
  }
};

function memory(slot) {
  const BLANK = { sealed: "" };
  const write = (storage, copy) => storage.setItem(slot, JSON.stringify(copy));
  // Forgetting ends an era, and so voids the copies of closed tabs that the browser may reopen.
  const recall = () => {
    const [own, latest] = [read(sessionStorage, slot), read(localStorage, slot)];
    if (!own) {
      write(sessionStorage, latest ?? BLANK);
      return { sealed: latest?.sealed ?? "", how: "new tab" };
    }
    const valid = own.sealed === "" || (own.era && own.era === latest?.era);
    return valid ? { sealed: own.sealed, how: "same tab" } : { sealed: "", how: "cleared" };
  };
  const voidOwn = () => read(sessionStorage, slot)?.sealed && write(sessionStorage, {});
  let [kept, forgotten, reconnected] = [];

  const own = {
    answer() {
      try {
        own.send({ ...recall(), reconnected });
      } catch {
        own.send({ sealed: "", how: "no storage" });
      }
    },
    keep(sealed, forgetting) {
      if (forgetting && forgetting !== forgotten) {
        forgotten = forgetting;
        localStorage.removeItem(slot);
        write(sessionStorage, BLANK);
      }
      if (sealed === null || sealed === kept) return;
      kept = sealed;
      const latest = read(localStorage, slot);
      const copy = { era: latest?.era ?? Math.random(), sealed };
      try {
        // Having nothing to keep is no reason to wipe out another tab's work.
        const isOurs = latest && latest.sealed === read(sessionStorage, slot)?.sealed;
        if (sealed || isOurs) write(localStorage, copy);
        write(sessionStorage, copy);
      } catch {
        write(sessionStorage, {}); // older settings must not pass for these
      }
    },
  };
  addEventListener("storage", ({ key, newValue }) => key === slot && !newValue && voidOwn());

  // Streamlit reconnects without running the page, whose buttons the server may no longer know.
  const app = document.querySelector('[data-testid="stApp"]');
  new MutationObserver(() => {
    reconnected = true;
    if (app.dataset.testConnectionState === "CONNECTED") own.answer();
  }).observe(app, { attributeFilter: ["data-test-connection-state"] });
  return own;
}

export default function ({ data, setTriggerValue }) {
  const own = (window.riskcoreMemory ??= memory(data.slot));
  own.send = (answer) => setTriggerValue("answer", answer);
  if (data.ask && data.ask !== own.asked) own.answer();
  own.asked = data.ask;
}
