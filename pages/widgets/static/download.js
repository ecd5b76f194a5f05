export default function ({ data, parentElement }) {
  const [button, problem] = ["button", "div"].map((tag) => parentElement.querySelector(tag));
  button.textContent = data.label;
  const save = (href) => Object.assign(document.createElement("a"), { href, download: data.name }).click();
  button.onclick = async () => {
    if (data.streams) return save(data.url);
    Object.assign(button, { disabled: true, textContent: "Preparing…" });
    try {
      const response = await fetch(data.url);
      problem.textContent = response.ok ? "" : await response.text();
      if (!response.ok) return;
      const href = URL.createObjectURL(await response.blob());
      save(href);
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch {
      problem.textContent = "The file did not arrive. Is Widegrade still running?";
    } finally {
      Object.assign(button, { disabled: false, textContent: data.label });
    }
  };
}
