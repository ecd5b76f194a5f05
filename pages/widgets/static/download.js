export default function ({ data, parentElement }) {
  const [button, problem] = ["button", "div"].map((tag) => parentElement.querySelector(tag));
  button.textContent = data.label;
  button.onclick = async () => {
    Object.assign(button, { disabled: true, textContent: "Preparing…" });
    try {
      const response = await fetch(data.url);
      problem.textContent = response.ok ? "" : await response.text();
      if (!response.ok) return;
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement("a"), { href, download: data.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch {
      problem.textContent = "The file did not arrive. Is Widegrade still running?";
    } finally {
      Object.assign(button, { disabled: false, textContent: data.label });
    }
  };
}
