/* Made from pages/src by `npm run build`. Do not edit. See licences.txt. */
var g,Oe,Mt,A,ue,Y,$e,K,qe,_e,pe,Ct,U=Symbol.for("pv"),Z={},ee=[],Et=/^m(i|n|o|s|text|space)$/,De=Array.isArray,He=ee.slice,$=Object.assign;function O(t){t&&t.parentNode&&t.remove()}function G(t,e,n,o,r){var a={type:t,props:e,key:n,ref:o,__k:null,__:null,__b:0,__e:null,__c:null,constructor:U,__v:r||++Oe,__i:-1,__u:0};return!r&&g.vnode&&g.vnode(a),a}function k(t){return t.children}function X(t,e){this.props=t,this.context=e,this.__g=0}function q(t,e){if(e!=null){for(var n;e<t.__k.length;e++)if((n=t.__k[e])&&n.__e)return n.__e;if(typeof t.type!="f\
unction"||t.props.__P)return null}return t.__&&q(t.__,t.__i+1)}function Pe(t){(8&t.__g||(t.__g|=8,A.push(t),Y++))&&ue==g.debounceRendering||((ue=g.debounceRendering)||queueMicrotask)(je)}function je(){
try{for(var t,e,n,o,r,a,c,s=1;A.length;)if(g.__k&&g.__k(),A.length>s&&A.sort($e),t=A.shift(),s=A.length,t&&8&t.__g&&(r=t.__P)&&(o=(e=t.__v).__e,a=[],c=[],(n=$({constructor:U},e)).__v=e.__v+1,g.vnode&&
g.vnode(n),de(r,n,e,t.__n,r.namespaceURI,32&e.__u?[o]:null,a,o||q(e),32&e.__u,c),n.__v=e.__v,n.__.__k[n.__i]=n,Fe(a,n,c),e.__=e.__e=null,n.__e!=o))for(;(n=n.__)&&n.__c&&!n.props.__P;)n.__e=null,n.__k.
some(function(u){return u&&(n.__e=u.__e)})}finally{(Y=A.length)&&(ue||queueMicrotask)(je)}}function Ie(t,e,n,o,r,a,c,s,u,d,l){var f,m,i,h,b,v,x,_=o.__k||ee;for(De(e)||(e=[e]),u=Rt(n,e,_,u,v=e.length),
f=0;f<v;f++)(i=n.__k[f])!=null&&(m=~i.__i&&_[i.__i]||Z,i.__i=f,x=de(t,i,m,r,a,c,s,u,d,l),h=i.__e,(m.ref!=i.ref||8&m.__u)&&(m.ref&&fe(m.ref,null,i,m),i.ref&&l.push(i.ref,i.__c||h,i)),b=b||h,!(4&i.__u)||
i.__v&&u&&u==m.__e&&typeof i.type=="function"?typeof i.type=="function"&&x!==void 0?u=x:h&&(u=h.nextSibling):u=Ue(i,u,t,!m.__v),m.__&&(m.__=m.__e=null),i.__u&=-21);return n.__e=b,u}function Rt(t,e,n,o,r){
var a,c,s,u,d,l,f,m,i,h=n.length,b=h,v=0,x=0,_=t.__k=Array(r);for(a=0;a<r;a++)(c=e[a])!=null&&typeof c!="boolean"&&typeof c!="function"?(typeof c!="object"||c.constructor===String?c=_[a]=G(null,c):De(
c)?c=_[a]=G(k,{children:c}):c.constructor===U&&c.__b?c=_[a]=G(c.type,c.props,c.key,c.ref,c.__v):_[a]=c,u=a+v,c.__=t,c.__b=t.__b+1,s=null,~(d=c.__i=At(c,n,u,b))&&(b--,(s=n[d])&&(s.__u|=2)),s&&s.__v?(c.
__u|=16,d==u-1?v--:d==u+1?v++:d!=u&&(d>u?v--:v++,x=1)):(~d||(r>h?v--:r<h&&v++),typeof c.type!="function"&&(c.__u|=4))):_[a]=null;if(x){for(l=[],f=[],a=0;a<r;a++)if((c=_[a])&&16&c.__u){for(v=0,m=l.length;v<
m;)l[i=v+m>>1]<c.__i?v=i+1:m=i;l[v]=c.__i,f[a]=v+1}for(v=l.length;a--;)f[a]&&(f[a]==v?v--:_[a].__u|=4)}if(b)for(a=0;a<h;a++)!(s=n[a])||2&s.__u||(s.__e==o&&(o=q(s)),he(s,s));return o}function Ue(t,e,n,o){
var r,a,c,s,u;if(typeof t.type=="function"){if(t.props.__P)return e;if(r=t.__k)for(a=0;a<r.length;a++)(c=r[a])&&(c.__=t,e=Ue(c,e,n,!1));return e}for(e&&!e.parentNode&&(e=q(t))&&!e.parentNode&&(e=null),
s=t.__e,u=e;u&&u.nodeType==8;)u=u.nextSibling;for(s!=u&&(!o&&n.moveBefore&&s.parentNode?n.moveBefore(s,e):n.insertBefore(s,e||null)),e=s;(e=e&&e.nextSibling)&&e.nodeType==8&&!e.data.startsWith("$s");)
;return e}function At(t,e,n,o){var r,a=t.key,c=t.type,s=e[n],u=s&&!(2&s.__u);if(s===null&&a==null||u&&a==s.key&&c==s.type)return n;if(o>(u?1:0)){for(r=n-1;r>=0;r--)if((s=e[r])&&!(2&s.__u)&&a==s.key&&c==s.type)return r;
for(r=n+1;r<e.length;r++)if((s=e[r])&&!(2&s.__u)&&a==s.key&&c==s.type)return r}return-1}function Le(t,e,n){n==null&&(n=""),e[0]=="-"?t.setProperty(e,n):t[e]=n}function J(t,e,n,o,r){var a,c;if(e=="styl\
e")if(typeof n=="string")t.style.cssText=n;else{if(typeof o=="string"&&(t.style.cssText=o=""),o)for(e in o)n&&e in n||Le(t.style,e);if(n)for(e in n)o&&n[e]===o[e]||Le(t.style,e,n[e])}else if(e[0]=="o"&&
e[1]=="n")typeof n!="function"&&(n=null),(t.__e||(t.__e={}))[e]=n,n&&typeof o=="function"||(c=pe[e]||(pe[e]=Nt(e)),(t.__a||(t.__a={}))[e]=_e,a=e!=(e=e.replace(qe,"$1")),(e=e.slice(2))[0]<"a"&&(e=e.toLowerCase()),
n?t.addEventListener(e,c,a):t.removeEventListener(e,c,a));else{if(r=="http://www.w3.org/2000/svg")e=e.replace(/xlink(H|:h)/,"h").replace(/sName$/,"s");else if(e!="width"&&e!="height"&&e!="href"&&e!="l\
ist"&&e!="form"&&e!="tabIndex"&&e!="download"&&e!="rowSpan"&&e!="colSpan"&&e!="role"&&e!="popover"&&e in t)try{return void(t[e]=n??"")}catch{}if(typeof n=="function")return;n==null||n===!1&&e[4]!="-"?
t.removeAttribute(e):t.setAttribute(e,e=="popover"&&n==1?"":n)}}function Nt(t){return function(e){var n=this.__e;if(n){if(n=n[t],e[K]==null)e[K]=_e++;else if(e[K]<this.__a[t])return;return n(g.event?g.
event(e):e)}}}function de(t,e,n,o,r,a,c,s,u,d){var l,f,m,i,h,b,v,x,_,y,w,le,Ee,Re,P,Ae,R,L,E=e.type;if(e.constructor!==U)return null;128&n.__u&&(u=32&n.__u,l=n.__c.__z)&&(e.__u|=u,f=a=[],l.nodeType==8?
s=Q(l,a):a.push(l),s=a[0]||s),(l=g.__b)&&l(e);e:if(typeof E=="function"){m=c.length;try{if(x=e.props,_=(l=E.prototype)&&l.render,y=(l=E.contextType)&&o[l.__c],w=l?y?y.props.value:l.__:o,(i=n.__c)?(e.__c=
i,2&i.__g&&(i.__g|=1)):(_?e.__c=i=new E(x,w):(e.__c=i=new X(x,w),i.constructor=E,i.render=Lt),y&&y.sub(i),i.state||(i.state={}),i.__n=o,i.__g|=8,i.__h=[],i.__k=[]),_&&(i.__s||(i.__s=i.state),E.getDerivedStateFromProps&&
(i.__s==i.state&&(i.__s=$({},i.__s)),$(i.__s,E.getDerivedStateFromProps(x,i.__s)))),h=i.props,b=i.state,i.__v=e,n.__c){if(x!==h&&_&&!E.getDerivedStateFromProps&&i.componentWillReceiveProps&&i.componentWillReceiveProps(
x,w),e.__v==n.__v&&!(8&i.__g)||!(4&i.__g)&&i.shouldComponentUpdate&&i.shouldComponentUpdate(x,i.__s,w)===!1){e.__v!=n.__v&&(i.props=x,i.state=i.__s,i.__g&=-9),e.__e=n.__e,e.__k=n.__k,e.__k.some(function(T){
T&&(T.__=e)}),ee.push.apply(i.__h,i.__k),i.__k=[],i.__h.length&&c.push(i),s=q(n);break e}i.componentWillUpdate&&i.componentWillUpdate(x,i.__s,w),_&&i.componentDidUpdate&&i.__h.push(function(){i.componentDidUpdate(
h,b,v)})}else _&&!E.getDerivedStateFromProps&&i.componentWillMount&&i.componentWillMount(),_&&i.componentDidMount&&i.__h.push(i.componentDidMount);i.context=w,i.props=x,i.__P=t,i.__g&=-5,le=g.__r,Ee=_?
1:25;do i.__g&=-9,le&&le(e),l=i.render(i.props,i.state=i.__s,i.context);while(8&i.__g&&--Ee);_&&(ee.push.apply(i.__h,i.__k),i.__k=[]),i.state=i.__s,i.getChildContext&&(o=$({},o,i.getChildContext())),_&&
n.__c&&i.getSnapshotBeforeUpdate&&(v=i.getSnapshotBeforeUpdate(h,b)),Re=l&&l.type===k&&l.key==null?l.props.children:l,x.__P&&(l=s,r=(t=x.__P).namespaceURI,u=a=null,n.props&&n.props.__P!=t&&(n.__k.some(
function(T){T&&he(T,T)}),n.__k=null),s=n.__k&&q(n,0)),s=Ie(t,Re,e,n,o,r,a,c,s,u,d),x.__P&&(e.__e=null,s=l),e.__u&=-161,f&&f.some(O),i.__h.length&&c.push(i),1&i.__g&&(i.__g&=-4)}catch(T){if(c.length=m,
e.__v=null,u||a)if(T&&T.then){if(e.__u|=128|u,a){for(~(R=a.indexOf(s||void 0))||(R=a.length);(L=a[R-1])&&L.nodeType==8;)R--;for(;R<a.length;R++)if(L=a[R])if(a[R]=null,P){if(L==Ae)break}else{if(L.nodeType!=
8)break;L.data.startsWith("$s")&&(Ae=Q(P=L))}}if(!P){for(;s&&s.nodeType==8&&s.nextSibling;)s=s.nextSibling;P=s}(l=Q(P=e.__c.__z||(e.__c.__z=P)))?(e.__e=P,s=l):e.__e=s,s=s&&s.nextSibling}else a&&a.some(
O);else e.__e=n.__e;e.__k||(e.__k=n.__k||[]),e.__k.some(function(Ne){Ne&&(Ne.__=e)}),T&&T.then||ze(e),(l=n.__c)&&l.__v!=e&&((e.__c=l).__v=e),g.__e(T,e,n)}}else s=e.__e=Pt(n.__e,e,n,o,r,a,c,u,d,t);return(l=
g.diffed)&&l(e),s}function Q(t,e){if(t&&t.nodeType==8&&t.data.startsWith("$s"))for(var n=1;t=t.nextSibling;){if(t.nodeType==8){if(t.data.startsWith("$s"))n++;else if(t.data.startsWith("/$s")&&!--n)return t}
e&&e.push(t)}}function ze(t){t&&(t.__c&&(t.__c.__g|=4),t.__k&&t.__k.some(ze))}function Fe(t,e,n){for(var o=0;o<n.length;)fe(n[o++],n[o++],n[o++]);g.__c&&g.__c(e,t),t.some(function(r){try{t=r.__h,r.__h=
[],t.some(function(a){a.call(r)})}catch(a){g.__e(a,r.__v)}})}function Pt(t,e,n,o,r,a,c,s,u,d){var l,f,m,i,h,b,v,x,_=n.props||Z,y=e.props,w=e.type;if(w=="svg"?r="http://www.w3.org/2000/svg":w=="math"?r=
"http://www.w3.org/1998/Math/MathML":r||(r="http://www.w3.org/1999/xhtml"),a){for(l=0;l<a.length;l++)if((h=a[l])&&(w?h.localName==w:h.nodeType==3)){t=h,a[l]=null;break}}if(!t){if(x=d.ownerDocument||document,
!w)return x.createTextNode(y);t=x.createElementNS(r,w,y.is?y:d),s&&(g.__m&&g.__m(e,a),s=!1),a=null}if(w){if(d=w=="template"&&t.content||t,a=w=="textarea"&&y.defaultValue!=null?null:a&&He.call(d.childNodes),
!s&&a)for(_={},l=0;l<t.attributes.length;l++)_[(h=t.attributes[l]).name]=h.value;for(l in _)h=_[l],l=="dangerouslySetInnerHTML"?m=h:l=="children"||l in y||l=="value"&&"defaultValue"in y||l=="checked"&&
"defaultChecked"in y||J(t,l,null,h,r);for(l in y)h=y[l],l=="children"?i=h:l=="dangerouslySetInnerHTML"?f=h:l=="value"?b=h:l=="checked"?v=h:s&&typeof h!="function"||_[l]===h||J(t,l,h,_[l],r);f?(s||m&&(f.
__html==m.__html||f.__html==t.innerHTML)||(t.innerHTML=f.__html),e.__k=[]):(m&&(t.textContent=""),(w=="foreignObject"||r=="http://www.w3.org/1998/Math/MathML"&&Et.test(w))&&(r="http://www.w3.org/1999/\
xhtml"),Ie(d,i,e,n,o,r,a,c,a?a[0]:n.__k&&q(n,0),s,u),a&&a.some(O)),s&&w!="textarea"||(l="value",w=="progress"&&b==null?t.removeAttribute(l):b==null||b===t[l]&&(w!="progress"||b)||J(t,l,b,_[l],r),l="ch\
ecked",v!=null&&v!=t[l]&&J(t,l,v,_[l],r))}else _===y||s&&t.data==y||(t.data=y);return t}function fe(t,e,n,o){try{typeof t=="function"?e?e.__x=t(e)||1:o&&(o=o.__c||o.__e)&&(e=o.__x)&&(o.__x=null,typeof e==
"function"?e():t(null)):t.current=e}catch(r){g.__e(r,n)}}function he(t,e,n){var o,r,a,c;if(g.unmount&&g.unmount(t),!(o=t.ref)||o.current&&o.current!=t.__e||fe(o,null,e,t),o=t.__c){if(o.componentWillUnmount)
try{o.componentWillUnmount()}catch(s){g.__e(s,e)}o.__P=o.__n=null}if(o=t.__k)for(c=0;c<o.length;c++)o[c]&&he(o[c],e,typeof t.type!="function"||n&&!t.props.__P);n||((o=t.__c)&&(o=o.__z)&&(r=Q(o,a=[]))&&
(o==t.__e&&a.some(O),O(r),O(o)),O(t.__e)),t.__e=t.__c=t.__=null}function Lt(t,e,n){return this.constructor(t,n)}function Be(t,e){var n,o,r,a;g.__&&g.__(t,e),e.nodeType==9&&(e=e.documentElement),o=(n=t&&
32&t.__u)?null:e.__k,e.__k=G(k,{children:[t]}),r=[],a=[],de(e,e.__k,o||Z,Z,e.namespaceURI,o?null:e.firstChild?He.call(e.childNodes):null,r,o?o.__e:e.firstChild,n,a),Fe(r,e.__k,a),e.__k.props.children=
null}g={__e:function(t,e,n,o){for(var r,a,c;e=e.__;)if((r=e.__c)&&(e=r.__v)&&!(1&r.__g)){r.__g|=4;try{if((c=(a=r.constructor)&&a.getDerivedStateFromError)&&r.setState(a.getDerivedStateFromError(t)),r.componentDidCatch&&
(r.componentDidCatch(t,o||{}),c=1),c&&8&r.__g)return void(r.__g|=2)}catch(s){t=s}}throw Y=0,t}},Oe=0,Mt=function(t){return t!=null&&t.constructor===U},X.prototype.setState=function(t,e){var n=this.__s;
n&&n!=this.state||(n=this.__s=$({},this.state)),typeof t=="function"&&(t=t($({},n),this.props)),t&&($(n,t),this.__v&&(e&&this.__k.push(e),Pe(this)))},X.prototype.forceUpdate=function(t){this.__v&&(this.
__g|=4,t&&this.__h.push(t),Pe(this))},X.prototype.render=k,A=[],Y=0,$e=function(t,e){return t.__v.__b-e.__v.__b},K=Symbol(),qe=/(PointerCapture)$|Capture$/i,_e=0,pe={},Ct=0;var Ye,M,Ve,me=Object.is,te=0,Ze=[],ne=[],S=g,We=S.__r,Je=S.diffed,Ke=S.__c,Ge=S.unmount;function ve(t){var e=Ye++;S.__h&&S.__h(M,e,te||t),te=0;var n=M.__H||(M.__H={__:[],__h:[]});return n.__[e]||(n.__[e]=
{})}function C(t){return te=1,ye(nt,t)}function ye(t,e,n){var o,r=ve(2);return r.t=t,r.__c||(r.__=[n?n(e):nt(void 0,e),function(a){var c=(r.__N||r.__)[0],s=r.t(c,a);me(c,s)||(r.__N=[s,r.__[1]],r.__c.setState(
{}))}],r.__c=M,M.__f||(M.__f=!0,M.shouldComponentUpdate=(o=M.shouldComponentUpdate,function(a,c,s){var u=this.__H;if(!u)return!0;var d=!1,l=this.props!=a;if(u.__.some(function(m){m.__N&&(d=!0,me(m.__[0],
m.__N[0])||(l=!0))}),o){var f=o.call(this,a,c,s);return d?f||l:f}return!d||l}))),r.__}function H(t,e){var n=ve(4);!S.__s&&tt(n.__H,e)&&(n.__P=!1,n.__=t,n.u=e,M.__h.push(n))}function oe(t){return te=5,F(function(){return{current:t}},[])}function F(t,e){var n=ve(7);return tt(n.__H,e)&&(n.__=t(),n.__H=e),n.__}function et(t){for(var e,n=[],o=function(){try{z(e)}catch(r){t?S.__e(r,{__:(e=e.__P)&&e.__v}):(e.__c=function(){throw r},n.push(e))}};e=ne.shift();)o();ne=n}function Ot(){var t;do for(et(1);t=Ze.shift();){
var e=t.__H;if(t.__P&&e)try{e.__h.some(z),e.__h.some(ge),e.__h=[]}catch(n){e.__h=[],S.__e(n,t.__v)}}while(ne.length)}S.__k=et,S.__r=function(t){We&&We(t);var e=t.__c,n=e.__H;n&&(M==e?e.__h=[]:(n.__h.some(
z),n.__h.some(ge)),n.__h=[],n.__.some(function(o){o.__N&&(o.__=o.__N),o.u=o.__N=void 0})),M=e,Ye=0},S.diffed=function(t){Je&&Je(t);var e=t.__c;e&&e.__H&&(e.__H.__h.length&&Qe(Ze.push(e)),e.__H.__.some(
function(n){n.u&&(n.__H=n.u)})),M=null},S.__c=function(t,e){e.some(function(n){try{n.__h.some(z),n.__h=n.__h.filter(function(o){return!o.__||ge(o)})}catch(o){n.__h=[function(){throw o}]}}),Ke&&Ke(t,e)},
S.unmount=function(t){Ge&&Ge(t);var e,n,o=t.__c;o&&o.__H&&(o.__H.__.some(function(r){try{if(r.__P&&r.__c){if(n===void 0){for(n=t.__;n&&(!n.__c||!n.__c.__P);)n=n.__;n=n&&n.__c}r.__P=n,Qe(ne.push(r))}else
z(r)}catch(a){e=a}}),o.__H=void 0,e&&S.__e(e,o.__v))};var Xe=typeof requestAnimationFrame=="function";function $t(t){var e=function(){clearTimeout(n),Xe&&cancelAnimationFrame(o),setTimeout(t)},n=setTimeout(
e,35),o=Xe&&requestAnimationFrame(e)}function Qe(t){t!=1&&Ve==S.requestAnimationFrame||((Ve=S.requestAnimationFrame)||$t)(Ot)}function z(t){var e=t.__c;typeof e=="function"&&(t.__c=void 0,e())}function ge(t){
t.__c=t.__()}function tt(t,e){return!t||t.length!=e.length||e.some(function(n,o){return!me(n,t[o])})}function nt(t,e){return typeof e=="function"?e(t):e}var qt=Symbol.for("pv"),Dt=0;function p(t,e,n,o,r,a){e||(e={});var c,s,u=e;if("ref"in u&&typeof t!="function")for(s in u={},e)s=="ref"?c=e[s]:u[s]=e[s];var d={type:t,props:u,key:n,ref:c,__k:null,__:null,__b:0,__e:null,__c:null,constructor:qt,
__v:--Dt,__i:-1,__u:0};return(r||a)&&(d.__source=r,d.__self=a),g.vnode&&g.vnode(d),d}var B="M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z",Ht={running:`${B}M6.75 5.75v4.5L10.25 8z`,good:`${B}M5.25 8.25l2 2l3.5-4.25`,bad:"M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.\
4zM6 6l4 4M10 6l-4 4",stopped:`${B}M3.75 12.25l8.5-8.5`,warning:"M8 2L1.5 13.5h13zM8 6.5v3M8 11.5v.01",retry:"M13.5 8a5.5 5.5 0 1 1-1.9-4.15L13.5 5.5M13.5 2v3.5H10",pause:"M5.5 3.5v9M10.5 3.5v9",play:"\
M5 3v10l8-5z",close:"M4 4l8 8M12 4l-8 8",search:"M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3",copy:"M5.5 5.5h8v8h-8zM2.5 10.5v-8h8",download:"M8 2v8.5M4.5 7.25L8 10.5l3.5-3.25M2.5 13.5h1\
1",folder:"M1.75 3.25h4.5l1.5 1.75h6.5v7.75H1.75z",file:"M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5",child:"M4 2.5v7h8.5M10 7l2.5 2.5L10 12",theme:`${B}M8 1.75v12.5M8 5h5M8 8h6M8 11h5`,waiting:`${B}M8\
 4.5V8l2.25 1.5`,muted:"M4 11.5V7a4 4 0 0 1 8 0v4.5M2.5 11.5h11M6.75 14h2.5M2 2l12 12",outward:"M6.5 3.5h-4v10h10v-4M9.5 2.5h4v4M13.5 2.5L7.5 8.5"},re=({name:t})=>p("svg",{class:"icon",viewBox:"0 0 16\
 16","aria-hidden":"true",children:p("path",{d:Ht[t]})});var ot=/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]|[^\s"[\]{}:,]+/g,jt=3e4,xe=2e5;function V(t){let e=new Map,[n,o,r]=[0,0,""],a;for(let{0:c,index:s}of t.matchAll(ot)){let u=c==="}"||c==="]";if(n===1&&c===":"&&
([a,o]=[JSON.parse(r),s+1]),n===1&&(u||c===",")){let d=t.slice(o,s).trim();d&&e.set(a??e.size,d),o=s+1}(c==="{"||c==="[")&&++n===1&&(o=s+1),u&&n--,r=c}return e}function*It(t){let[e,n]=[0,""];for(let[o]of t.
matchAll(ot)){let[r,a]=[n==="{"||n==="[",o==="}"||o==="]"];e+=Number(r)-Number(a),(r!==a||n===",")&&(yield`
${"  ".repeat(Math.max(e,0))}`),yield o===":"?": ":o,n=o}}function Ut(t,e,n){return t.startsWith('"')?p("span",{class:n[e+1]===": "?"key":"string",children:t}):/^[\w-]/.test(t)?p("span",{class:"litera\
l",children:t}):t}function rt({json:t}){return F(()=>{let e=[],n=0;for(let o of It(t))if(e.push(o.slice(0,xe-n)),(n+=o.length)>xe)break;return p(k,{children:[p("pre",{class:"json",tabIndex:0,children:n>
jt?e.join(""):e.map(Ut)}),n>xe&&p("p",{class:"note",children:"This is only the beginning: it is too long to show whole."})]})},[t])}var W=new URL("../..",import.meta.url);function N(t,e){try{return window[t].getItem(e)??void 0}catch{return}}function D(t,e,n){try{n?window[t].setItem(e,n):window[t].removeItem(e)}catch{}}var it="trackside.theme",at="Switch between light and dark",{dataset:ae}=document.documentElement;ae.theme=N("localStorage",it)??"system";function zt(){let t=matchMedia("(prefers-color-scheme: dark)").
matches?"light":"dark";ae.theme=ae.theme===t?"system":t,D("localStorage",it,ae.theme)}var st=()=>p("button",{class:"quiet","aria-label":at,title:at,onClick:zt,children:p(re,{name:"theme"})});var[be,we,j]=["token","draft","mark"].map(t=>`trackside.${t} ${W.pathname}`);function ke(){for(let t of[be,we,j])D("sessionStorage",t,void 0)}function Se(){let t=N("sessionStorage",j);return t!==void 0&&
t!==N("localStorage",j)}function ct(t){return Se()&&ke(),N("sessionStorage",t)}function Te(){Se()&&ke();let t=N("localStorage",j)??`${Math.random()}`;D("localStorage",j,t),D("sessionStorage",j,t)}var lt=()=>ct(
be)??N("localStorage",be);var ut=()=>ct(we);function pt(t){Te(),D("sessionStorage",we,t)}function _t(t){let e=new AbortController,n=()=>{Se()&&(ke(),t())};return addEventListener("storage",n,{signal:e.signal}),addEventListener("pageshow",n,{signal:e.signal}),()=>e.abort()}var Ft=/"""[^]*?"""|"(?:[^"\\\n]|\\.)*"|#.*|\.\.\.|[$@]?\w+|[{}()]/g;function dt(t){let e=[],[n,o]=[0,!0];for(let{0:r,index:a}of t.matchAll(Ft))/^["#]/.test(r)||(o&&e.push({start:a,end:t.length,words:[]}),
e.at(-1).words.push(r),n=Math.max(n+Number("{(".includes(r))-Number("})".includes(r)),0),o=n===0&&r==="}",o&&(e.at(-1).end=a+1));return e.map(({words:r,...a})=>{let[c,s]=r[0]==="{"?["query"]:r;return{
...a,kind:c,name:/^\w/.test(s??"")?s:void 0,spreads:r.filter((u,d)=>r[d-1]==="...")}})}var ft=t=>dt(t).filter(({kind:e})=>e!=="fragment"),ht=(t,e)=>t.findLast(({start:n})=>n<=e)??t[0],ie=({kind:t,name:e,
start:n},o)=>e??`the ${t} on line ${o.slice(0,n).split(`
`).length}`;function mt(t,e){let n=dt(e).filter(({kind:a})=>a==="fragment"),o=new Set([t]);for(let{spreads:a}of o)for(let c of n)a.includes(c.name??"")&&o.add(c);let r=a=>[...o].some(({start:c,end:s})=>c<=
a&&a<s);return e.replace(/\S/g,(a,c)=>r(c)?a:" ")}var I={"Latest runs":{query:`query Latest($limit: Int) {
  runs(limit: $limit) {
    items {
      externalId
      trainName
      trainState
      durationMs
      output
    }
    next
  }
}`,variables:'{ "limit": 5 }'},"Every event":{query:`subscription Everything {
  events {
    ... on Event {
      eventType
      externalId
      trainName
      progress { done total }
      output
    }
    ... on Notice { type reason }
  }
}`},"Completed runs":{query:`subscription Completions {
  onTrainCompleted {
    externalId
    trainName
    output
  }
}`},"Cancel a run":{query:`mutation Cancel($id: String!) {
  cancelRun(externalId: $id) {
    success
    message
  }
}`,variables:'{ "id": "order-1042" }'}};var Bt=100;function Me(){let[,t]=ye(e=>e+1,0);return t}function gt(){let t=Me();return F(()=>{let[e,n]=[!1,-1/0],o=()=>{[e,n]=[!1,performance.now()],t()};return()=>{e||setTimeout(()=>requestAnimationFrame(
o),n+Bt-performance.now()),e=!0}},[t])}var vt=location.origin+location.pathname,yt=({query:t,variables:e})=>`{"query":${JSON.stringify(t)},"variables":${e||"{}"}}`;async function se(t,e,n){let o=new Headers({"content-type":"application/jso\
n",accept:"application/json"});e&&o.set("authorization",`Bearer ${e}`);let r=await fetch(vt,{method:"POST",headers:o,body:yt(t),signal:n});return{status:r.status,text:await r.text()}}function xt(t,e,n,o){
let r=new WebSocket(vt.replace(/^http/,"ws"),"graphql-transport-ws");return new Promise(c=>{n.addEventListener("abort",()=>c("Stopped")),r.onclose=({code:s,reason:u})=>c(`The connection closed (${`${s}\
 ${u}`.trim()})`),r.onopen=()=>r.send(JSON.stringify({type:"connection_init",payload:e?{authToken:e}:{}})),r.onmessage=({data:s})=>{let u=V(s),d=JSON.parse(u.get("type")??"null");d==="connection_ack"&&
r.send(`{"type":"subscribe","id":"1","payload":${yt(t)}}`),d==="ping"&&r.send('{"type":"pong"}'),d==="next"&&o(u.get("payload")??"null"),d==="error"&&o(`{"errors":${u.get("payload")}}`),(d==="error"||
d==="complete")&&c(d==="error"?"Refused":"Completed")}}).finally(()=>r.close(1e3))}var Vt=50;function ce(t){try{return JSON.parse(t),!0}catch{return!1}}function bt(){let[t,e]=C(),[n,o]=[Me(),gt()];return H(()=>()=>t?.stop.abort(),[t]),[t,async(a,c,s,u)=>{let d={label:a,status:c?"Lis\
tening\u2026":"Running\u2026",results:[],stop:new AbortController,isOver:!1};e(d);let l=m=>{d.results=[{key:(d.results[0]?.key??0)+1,json:m},...d.results.slice(0,Vt-1)],o()},f=async()=>{if(s.variables&&
!ce(s.variables))return"The variables are not JSON";if(c)return xt(s,u,d.stop.signal,l);let m=performance.now(),{status:i,text:h}=await se(s,u,d.stop.signal);return l(ce(h)?h:JSON.stringify(h)),`Statu\
s ${i} in ${Math.round(performance.now()-m)} ms`};d.status=await f().catch(()=>d.stop.signal.aborted?"Stopped":"The hub could not be reached"),d.isOver=!0,n()}]}function wt(){let[t,e]=C(()=>({variables:"",...Object.values(I)[0],...JSON.parse(ut()??"{}")}));return[t,o=>{e({...t,...o}),pt(JSON.stringify({...t,...o}))}]}function kt({query:t,variables:e},n){let o=I[n],
[r,a]=[V(e),V(o.variables??"")],c=(!e.trim()||ce(e))&&[...a.keys()].some(u=>!r.has(u)),s=[...new Map([...a,...r])].map(([u,d])=>`${JSON.stringify(u)}: ${d}`);return{query:t.includes(o.query)?t:`${t.trimEnd()}\


${o.query}`.trimStart(),variables:c?`{ ${s.join(", ")} }`:e}}var Wt=`{
  __schema {
    queryType { name } mutationType { name } subscriptionType { name }
    types {
      kind name description
      fields { name description type { ...Reference } args { ...Value } }
      inputFields { ...Value }
      enumValues { name description }
      possibleTypes { name }
    }
  }
}
fragment Value on __InputValue { name description defaultValue type { ...Reference } }
fragment Reference on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`;async function Jt(t,e){try{let{status:n,text:o}=await se({query:Wt},t,e);if(n===401||n===403)
return"Give a token, above, to read the schema.";let{types:r,queryType:a,mutationType:c,subscriptionType:s}=JSON.parse(o).data.__schema,u=[a,c,s].flatMap(d=>d?.name??[]);return{types:new Map(r.map(d=>[
d.name,d])),roots:u}}catch{return"The schema could not be read."}}function St({token:t}){let[e,n]=C("Loading\u2026"),[o,r]=C([]),a=oe(null);if(H(()=>{let f=new AbortController;return Jt(t,f.signal).then(
m=>f.signal.aborted||n(m)),()=>f.abort()},[t]),typeof e=="string")return p("div",{class:"schema",children:p("p",{class:"muted",children:e})});let c=f=>{r(f),a.current?.scrollTo(0,0),a.current?.focus()},
s=f=>p("button",{class:"type",onClick:()=>c([...o,f]),children:f}),u=({kind:f,name:m,ofType:i})=>f==="NON_NULL"?p(k,{children:[u(i),"!"]}):f==="LIST"?p(k,{children:["[",u(i),"]"]}):s(m),d=({name:f,args:m=[],
type:i,defaultValue:h})=>p(k,{children:[p("span",{class:"name",children:f}),m.length>0&&p(k,{children:["(",m.map(b=>p("span",{class:"argument",title:b.description,children:d(b)})),")"]}),i&&p(k,{children:[
": ",u(i)]}),h&&` = ${h}`]}),l=f=>{let{kind:m,description:i,fields:h,inputFields:b,enumValues:v,possibleTypes:x}=e.types.get(f);return p(k,{children:[p("h3",{children:[f," ",p("span",{class:"muted",children:m.
toLowerCase().replace("_"," ")})]}),i&&p("p",{class:"muted",children:i}),p("ul",{children:[(h??b??v??[]).map(_=>p("li",{children:[p("code",{children:d(_)}),_.description&&p("p",{class:"muted",children:_.
description})]})),x?.map(_=>p("li",{children:p("code",{children:s(_.name)})}))]})]})};return p("div",{class:"schema",tabIndex:-1,ref:a,children:[o.length>0&&p("button",{class:"back",onClick:()=>c(o.slice(
0,-1)),children:["Back to ",o.at(-2)??"the top"]}),(o.length>0?o.slice(-1):e.roots).map(l)]})}var Tt={spellcheck:!1,autocapitalize:"off"},Ce=({title:t,actions:e,children:n})=>p("section",{class:"card","aria-label":`${t} pane`,children:[p("header",{children:[p("h2",{children:t}),p("div",{class:"\
actions",children:e})]}),n]});function Kt(){let[t,e]=C(()=>lt()??""),[n,o]=wt(),[r,a]=bt(),[c,s]=C(0),u=oe(null),d=ft(n.query),l=ht(d,c),f=r&&!r.isOver,m=()=>{if(!l)return;let _={query:mt(l,n.query),variables:n.
variables.trim()};a(ie(l,n.query),l.kind==="subscription",_,t)},i=_=>{_.key!=="Enter"||!(_.ctrlKey||_.metaKey)||(_.preventDefault(),m())},h=()=>s(u.current.selectionStart),b=(_,y)=>{let w=Object.assign(
u.current,{value:_});w.setSelectionRange(y,y),w.scrollTo(0,w.scrollHeight*(_.slice(0,y).split(`
`).length-1)/_.split(`
`).length),s(y)},x=p(k,{children:[p("select",{"aria-label":"Example",onChange:({currentTarget:_})=>{let y=kt(n,_.value);o(y),b(y.query,y.query.indexOf(I[_.value].query)),_.value=""},children:[p("optio\
n",{value:"",children:"Add an example"}),Object.keys(I).map(_=>p("option",{children:_},_))]}),d.length>1&&p("select",{"aria-label":"The one to run",value:l?.start,onChange:_=>b(n.query,Number(_.currentTarget.
value)),children:d.map(_=>p("option",{value:_.start,children:ie(_,n.query)}))}),p("button",{class:"primary",title:"Ctrl+Enter",disabled:!f&&!l,onClick:()=>f?r.stop.abort():m(),children:[p(re,{name:f?"\
pause":"play"}),p("span",{class:"clip",children:f?"Stop":l&&d.length>1?`Run ${ie(l,n.query)}`:"Run"})]})]});return p(k,{children:[p("header",{class:"top",children:[p("a",{class:"brand",href:W.href,children:[
p("img",{src:new URL("assets/icon.svg",W).href,alt:""}),"Trackside"]}),p("h1",{children:"GraphQL"}),p("div",{class:"tools",children:[p("form",{onSubmit:_=>_.preventDefault(),children:p("input",{type:"\
password","aria-label":"Token",placeholder:"Token",autocomplete:"off",defaultValue:t,onChange:_=>e(_.currentTarget.value.trim())})}),p(st,{})]})]}),p("main",{onKeyDown:i,children:[p(Ce,{title:"Operati\
on",actions:x,children:[p("textarea",{...Tt,class:"query","aria-label":"Operation",ref:u,value:n.query,onInput:_=>{o({query:_.currentTarget.value}),h()},onKeyUp:h,onClick:h,onSelect:h}),p("textarea",{
...Tt,class:"variables","aria-label":"Variables",placeholder:"Variables, as JSON",value:n.variables,onInput:_=>o({variables:_.currentTarget.value})})]}),p(Ce,{title:"Result",actions:p("span",{class:"m\
uted wrapped",role:"status",children:r&&`Of ${r.label}: ${r.status}`}),children:p("div",{class:"results",children:r?.results.map(({key:_,json:y})=>p("div",{children:p(rt,{json:y})},_))??p("p",{class:"\
note",children:"Run an operation to see its answer."})})}),p(Ce,{title:"Schema",children:p(St,{token:t})})]})]})}function Gt(){let[t,e]=C(0);return H(()=>(Te(),_t(()=>e(t+1))),[t]),p(Kt,{},t)}Be(p(Gt,
{}),document.body);
