// Runs before the page's own scripts, and keeps count of all that the page is still waiting for.
(() => {
  const RERUN = (11 << 3) | 2; // how a BackMsg that asks for a run begins
  const [NEW_SESSION, SCRIPT_FINISHED] = [4, 6]; // fields of a ForwardMsg
  const EARLY_FOR_RERUN = 2;
  const SOON = 300; // ms; shorter timers put off work, longer ones hide toasts and tooltips
  const { setTimeout, clearTimeout } = window;
  const timers = new Set();
  let run = "finished";
  let requests = 0;
  let changes = 0;

  // The kind of a ForwardMsg, after its hash and metadata, and the number that follows.
  function kind(bytes) {
    let at = 0;
    const varint = () => {
      let value = 0;
      for (let shift = 0; ; shift += 7) {
        value += (bytes[at] & 127) * 2 ** shift;
        if (!(bytes[at++] & 128)) return value;
      }
    };
    while (at < bytes.length) {
      const [field, value] = [varint() >> 3, varint()];
      if (field > 2) return [field, value];
      at += value;
    }
    return [];
  }

  // The page calls itself "notRunning" until the server has begun the run that it asked for.
  window.WebSocket = class extends WebSocket {
    constructor(...settings) {
      super(...settings);
      run = "finished";
      this.addEventListener("message", ({ data }) => {
        const [field, value] = kind(new Uint8Array(data));
        if (field === NEW_SESSION) run = "begun";
        if (field === SCRIPT_FINISHED && value !== EARLY_FOR_RERUN && run === "begun") {
          run = "finished";
        }
        changes++;
      });
    }

    send(bytes) {
      if (bytes[0] === RERUN) run = "asked";
      super.send(bytes);
    }
  };

  const { send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (...body) {
    requests++;
    this.addEventListener("loadend", () => requests--);
    send.apply(this, body);
  };

  window.setTimeout = (callback, delay, ...values) => {
    const timer = setTimeout(() => {
      if (timers.delete(timer)) changes++;
      callback(...values);
    }, delay);
    if (!(delay > SOON)) timers.add(timer);
    return timer;
  };
  window.clearTimeout = (timer) => {
    timers.delete(timer);
    clearTimeout(timer);
  };

  new MutationObserver(() => changes++).observe(document, { subtree: true, childList: true });
  document.addEventListener("scroll", () => changes++, true);

  // Scroll and resize events come with the next frame; React draws when nothing else is due.
  const frame = async () => {
    await new Promise(requestAnimationFrame);
    await scheduler.postTask(() => {}, { priority: "background" });
  };

  const busy = () => {
    const app = document.querySelector('[data-testid="stApp"]');
    return (
      run !== "finished" ||
      requests ||
      timers.size ||
      app?.dataset.testScriptState !== "notRunning" ||
      app.dataset.testConnectionState !== "CONNECTED" ||
      !document.querySelector("h1, [data-testid=stAlert]") ||
      document.querySelector('[data-testid="stSkeleton"]') ||
      [...document.querySelectorAll('[data-testid="stPlotlyChart"]')].some(
        (chart) => chart.checkVisibility() && !chart.querySelector(".main-svg"),
      )
    );
  };

  window.activity = {
    frame,
    // Resolves once the server has begun every run that was asked for.
    async heard() {
      await new Promise((resolve) => setTimeout(resolve)); // behind the task that sends a value
      do await frame();
      while (run === "asked");
      return true;
    },
    // Resolves once nothing is awaited, and two frames in a row have changed nothing.
    async idle() {
      for (let still = 0; still < 2; ) {
        const before = changes;
        await frame();
        still = changes === before && !busy() ? still + 1 : 0;
      }
      return true;
    },
  };
})();
