// The language of a console. Each console adds its own translations, in English and in Chinese.
export const TRANSLATIONS = {
  other_language: ["中文", "English"],
  loading: ["Loading…", "加载中…"],
  admin_key: ["Admin key", "管理密钥"],
  enter: ["Enter", "进入"],
  unreachable: ["The service does not answer.", "服务没有响应。"],
  reload_failed: ["Newer files were not put in service:", "较新的文件未能上线："],
};

export const language = () => localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function switchLanguage() {
  localStorage.language = language() === "zh" ? "en" : "zh";
}

export function t(name, values = {}, fallback = name) {
  const phrase = TRANSLATIONS[name]?.[Number(language() === "zh")];
  return phrase?.replace(/{(\w+)}/g, (_, key) => values[key]) ?? fallback;
}
